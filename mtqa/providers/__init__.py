"""Models, each behind a lazy import of its library."""
