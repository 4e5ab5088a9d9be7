"""What a stage is handed: the run, its models, prompts, prices and estimates."""
