"""This package serves the audit page, where people browse, hear, override and rate a benchmark."""
