"""This package reads all replies of models, for stages, judges and scoring.

`completions` reads a server's response, and `usage` its bill. `text` finds the answer or the JSON in what a model
said, and `refusals` tells when the model said that it cannot hear. Nothing here calls a model or opens the store.
"""
