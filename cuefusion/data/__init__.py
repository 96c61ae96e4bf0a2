"""Samples as users have them: images, tables and views."""
