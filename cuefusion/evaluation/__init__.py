"""Which cue helped, and did fusion? Comparisons on shared folds, and their report."""
