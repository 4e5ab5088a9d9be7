"""This package reads and writes the file formats of other tools: tables, benchmarks, predictions and TREC runs."""
