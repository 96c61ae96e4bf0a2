"""Reads folders, tables and array files into `Views`."""
