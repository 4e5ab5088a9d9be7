"""This package defines the data types that the other packages pass to each other."""
