"""Branches, fusions and recipes, and the checks that they fit together. Nothing here is fitted."""
