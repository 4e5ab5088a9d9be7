"""This package decodes, measures and synthesises audio."""
