"""Trains a graph out of fold, calibrates it, and applies it to new samples."""
