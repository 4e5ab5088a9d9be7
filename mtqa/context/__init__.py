"""This package defines the context that a stage receives: the run, its models, prompts, prices and estimates."""
