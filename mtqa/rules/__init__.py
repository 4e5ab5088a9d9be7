"""This package holds the writers and judges that use measurements and no model, and parsers of musical text."""
