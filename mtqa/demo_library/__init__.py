"""This package writes the synthetic music that `mtqa demo` builds from."""
