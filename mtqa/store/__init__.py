"""This package reads and writes the workspace and its DuckDB file, which is called the store."""
