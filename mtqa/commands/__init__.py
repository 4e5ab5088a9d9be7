"""This package holds the commands that need no Prefect flow: check, export, ratings, refilter and score."""
