"""This package holds the stages. Each is a Prefect task that reads from the store and writes its output there."""

import mtqa.prefect_env  # noqa: F401
