"""This package serves the audit page, where people browse and hear a benchmark, rate it, and keep or drop pairs."""
