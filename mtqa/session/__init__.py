"""This package opens and closes a run: it takes the lock, resolves the settings, checks them and starts Prefect."""

import mtqa.prefect_env  # noqa: F401
