"""This package holds the stages of the retrieval recipe, which docs/guides/retrieval.md describes."""
