"""The commands, as Python functions. Each imports what it needs, since Prefect alone takes over a second."""

from mtqa.api.arguments import Location
from mtqa.api.auditing import (
    align,
    align_grades,
    audit_page,
    check,
    count_rater,
    diff,
    explain,
    export_ratings,
    import_ratings,
    override,
    refilter,
)
from mtqa.api.building import build, demo, export_dataset, preview, status
from mtqa.api.scoring import evaluate, leaderboard, score, score_run

__all__ = [
    "Location",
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
