"""The graph: its description, its training, and the estimators around it."""
