"""This module runs `mtqa refilter`, which decides the pairs again from stored verdicts and calls no model."""

from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from mtqa.audit.diff import diff
from mtqa.audit.select_run import dataset_run
from mtqa.audit.summary import summarise
from mtqa.checks.policy import decisions
from mtqa.checks.run import Checks
from mtqa.errors import InputError
from mtqa.export.dataset import Dataset
from mtqa.schemas.base import describe, suggestion
from mtqa.schemas.explanation import Refiltered
from mtqa.schemas.options import Settings
from mtqa.schemas.profile import Profile, Thresholds, load_profile
from mtqa.schemas.questions import CRITERIA, Decision
from mtqa.session.mending import decide_again, rerunning
from mtqa.session.settings import with_filter
from mtqa.store import access, mends, runs
from mtqa.store.runs import StoredRun
from mtqa.store.workspace import Workspace


def refilter(workspace: Workspace, policy: str | None, scores: dict[str, int], reset: bool, is_dry: bool) -> Refiltered:
    """Filter the dataset again under another policy or other thresholds, and export it.

    `scores` has the thresholds that change. A dry run works in a copy of the store, and exports nothing.
    """
    with access.private_copy(workspace) if is_dry else access.writing(workspace) as connection:
        source = dataset_run(connection)
        settings, profile = _new_filter(source, policy, scores, reset)
        is_same = (settings.policy, settings.thresholds) == (source.settings.policy, source.settings.thresholds)
        is_same = is_same and profile == source.profile and Checks(source).are_stored
        is_same = is_same and not any(mends.outdated_pairs(source))
        pairs = source.pairs()
        is_same = is_same and decisions(source, pairs) == dict(source.artifacts("filter", Decision))
        # An unchanged filter starts no run, because `mtqa diff` would then compare two equal runs.
        run = source if is_same else runs.start_refilter(source, settings, profile)
        with rerunning(run) as opened:
            if not is_same:
                decide_again(opened)
            if not is_dry:
                Dataset(run, workspace).write()
            runs.end_run(run, "finished")
        run = replace(run, state="finished")
        return Refiltered(**dict(summarise(run, workspace)), diff=diff(source, run), is_dry=is_dry)


def _new_filter(source: StoredRun, policy: str | None, scores: dict[str, int], reset: bool) -> tuple[Settings, Profile]:
    """Return the run's settings and profile with the new policy and thresholds."""
    settings, profile = source.settings.model_dump() | {"batch": False, "budget": None}, source.profile
    if reset:
        own = load_profile(source.settings.profile)
        profile = profile.model_copy(update={"policy": own.policy, "thresholds": own.thresholds})
        settings |= {"policy": None, "thresholds": None}
    if policy:
        settings["policy"] = policy
    if scores:
        settings["thresholds"] = _changed_thresholds(profile, None if reset else source.settings.thresholds, scores)
    try:
        checked = Settings.model_validate(settings)
    except ValidationError as error:
        raise InputError(describe(error)) from error
    return checked, with_filter(profile, checked)


def _changed_thresholds(profile: Profile, earlier: Thresholds | None, scores: dict[str, int]) -> dict[str, Any]:
    """Return the thresholds to remember: those of the three built-in criteria, and any others that were ever set."""
    scales = profile.question_spec.scales
    for name in (name for name in scores if name not in scales):
        advice = suggestion(name, scales) or f" It has {', '.join(scales)}."
        raise InputError(f"The dataset was not judged on a criterion called {name[:50]!r}.{advice}")
    before = earlier.model_dump() if earlier else {}
    own = before.get("criteria", {}) | {name: score for name, score in scores.items() if name in profile.criteria}
    built_in = {name: score for name, score in scores.items() if name not in profile.criteria}
    return before | profile.thresholds.model_dump(include=set(CRITERIA)) | built_in | {"criteria": own}
