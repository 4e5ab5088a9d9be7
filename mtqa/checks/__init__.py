"""The checks on captions, questions and judges, the filter's rule, and the report on a dataset's quality."""
