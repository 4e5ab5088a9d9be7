"""This package checks captions, questions and judges, filters the pairs, and reports on a dataset's quality."""
