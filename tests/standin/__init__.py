"""A stand-in for OpenAI's API: a real HTTP server whose replies are made up. It is not shipped."""
