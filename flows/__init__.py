"""The Prefect flows, one file each. A flow lists the stages of a recipe, or of an evaluation, in order."""

import mtqa.prefect_env  # noqa: F401
