"""Writers and judges that use measurements and no model, and parsers of musical statements."""
