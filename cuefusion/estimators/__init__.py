"""FusionClassifier, FusionDetector and their answers: explaining, abstaining, locating."""
