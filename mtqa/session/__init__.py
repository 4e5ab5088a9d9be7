"""Opening and closing a run: the lock, the settings, the early checks and the Prefect server."""

import mtqa.prefect_env  # noqa: F401
