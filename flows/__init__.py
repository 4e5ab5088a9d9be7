"""This package holds the Prefect flows. Each lists the stages of a recipe, or of an evaluation, in order."""

import mtqa.prefect_env  # noqa: F401
