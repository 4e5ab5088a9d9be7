"""The synthetic music that `mtqa demo` builds from."""
