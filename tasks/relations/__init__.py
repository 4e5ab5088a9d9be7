"""The stages of the relations recipe. docs/relations.md describes it."""
