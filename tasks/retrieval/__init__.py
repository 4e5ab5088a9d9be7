"""The stages of the retrieval recipe. docs/retrieval.md describes it."""
