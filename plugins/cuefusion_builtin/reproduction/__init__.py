"""The published experiments, run on the public data sets that the user has downloaded."""
