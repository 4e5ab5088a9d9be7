"""Putting a benchmark to models, and marking what they say. docs/guides/evaluation.md describes it."""
