"""This module gives the rubric that the Rate page shows. Its wording is in rubric.toml."""

import tomllib
from functools import lru_cache
from pathlib import Path
from typing import Any

from mtqa.schemas.question_spec import NUMBER_WORDS, QuestionSpec


@lru_cache(maxsize=8)
def rubric(spec: QuestionSpec) -> dict[str, dict[str, Any]]:
    """Return what a rater is asked on each scale, and what each score means."""
    tracks = "both tracks" if spec.tracks == 2 else f"all {NUMBER_WORDS[spec.tracks]} tracks"
    scales = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8").replace("{tracks}", tracks))
    own = {criterion.name: scales["own"] | {"ask": criterion.rubric} for criterion in spec.criteria if criterion.rubric}
    return {name: own.get(name) or scales[name] for name in spec.scales}
