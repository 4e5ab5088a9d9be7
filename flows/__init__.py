"""One Prefect flow per recipe."""

import mtqa.tasks  # noqa: F401 (it sets Prefect's environment, which must come before any import of Prefect)
