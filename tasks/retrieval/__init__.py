"""The stages of the retrieval recipe. docs/guides/retrieval.md describes it."""
