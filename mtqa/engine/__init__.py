"""Keys, the cache, worker pools and retries. Knows nothing of music."""
