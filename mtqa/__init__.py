"""Build benchmarks of questions that compare music tracks."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mtqa.api import (
        align,
        align_grades,
        audit_page,
        build,
        check,
        count_rater,
        demo,
        diff,
        evaluate,
        explain,
        export_dataset,
        export_ratings,
        import_ratings,
        leaderboard,
        override,
        preview,
        refilter,
        score,
        score_run,
        status,
    )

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
    "leaderboard",
    "override",
    "preview",
    "refilter",
    "score",
    "score_run",
    "status",
]


def __getattr__(name: str) -> Any:
    # Lazy, so that a worker process that only decodes audio imports nothing else.
    if name in __all__:
        import mtqa.api

        return getattr(mtqa.api, name)
    raise AttributeError(f"module 'mtqa' has no attribute {name!r}")
