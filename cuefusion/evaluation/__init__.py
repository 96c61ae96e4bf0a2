"""Which cue helped, and did fusion? The figures, from comparisons on shared folds."""
