"""The stages of the relations recipe. docs/guides/relations.md describes it."""
