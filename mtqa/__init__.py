"""Build benchmarks of questions that compare music tracks.

Start with `build` or `demo`. Each function does the work of one command, and returns what that command prints with
--json. All of them take `workspace`, the folder that holds the cache, the settings and the dataset. A mistake in the
arguments, files or set-up raises `mtqa.errors.InputError`.
"""

# ruff: noqa: F403, F405
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"
__all__ = [
    "align",
    "align_grades",
    "audit_page",
    "build",
    "check",
    "count_rater",
    "demo",
    "diff",
    "evaluate",
    "explain",
    "export_dataset",
    "export_ratings",
    "import_ratings",
    "invite_rater",
    "leaderboard",
    "list_raters",
    "mend",
    "merge",
    "override",
    "preview",
    "push",
    "refilter",
    "score",
    "score_run",
    "stats",
    "status",
    "withdraw_rater",
]

if TYPE_CHECKING:
    from mtqa.api import *
else:
    # The functions are imported on first use, so that a worker process that only decodes audio imports nothing else.
    def __getattr__(name: str) -> Any:
        if name in __all__:
            import mtqa.api

            return getattr(mtqa.api, name)
        raise AttributeError(f"module 'mtqa' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, *globals().keys() - {"TYPE_CHECKING", "Any"}]
