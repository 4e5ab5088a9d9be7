"""Reading and writing other people's files: tables, benchmarks, predictions and TREC runs."""
