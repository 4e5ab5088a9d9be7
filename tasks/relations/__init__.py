"""This package holds the stages of the relations recipe, which docs/guides/relations.md describes."""
