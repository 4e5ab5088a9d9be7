"""This package writes datasets to folders, in each export format."""
