"""This package calls models on servers and runs local ones. Each module imports its model's library only on use."""
