"""This package parses models' replies, for a build's stages, its judges and scoring.

`completions` reads a server's response, and `usage` its token counts and cost. `text` finds the answer or the JSON in a
model's text, and `refusals` detects a model that says it cannot hear. Nothing here calls a model or opens the store.
"""
