"""This package chooses which tracks go together: partners, splits, given pairs and duplicate recordings."""
