"""Putting a benchmark to models, and marking what they say. docs/evaluation.md describes it."""
