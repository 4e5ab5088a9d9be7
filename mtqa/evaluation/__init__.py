"""This package asks models a benchmark's questions and scores their answers. See docs/guides/evaluation.md."""
