"""This package holds the cache, budget, rate limits, retries and worker pools. It knows nothing of music."""
