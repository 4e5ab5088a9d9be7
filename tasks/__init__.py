"""The stages. Each is one Prefect task that reads its input from the store and writes its output there."""

import mtqa.prefect_env  # noqa: F401
