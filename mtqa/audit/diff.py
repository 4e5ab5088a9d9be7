"""This module finds the decisions that differ between two runs, and the cause of each."""

from mtqa.audit.select_run import dataset_run, run_by_number
from mtqa.engine.keys import text_digest
from mtqa.errors import InputError
from mtqa.schemas.explanation import Change, Diff, Flip
from mtqa.schemas.profile import JUDGES, STAGES
from mtqa.schemas.question_spec import DEFAULT_SPEC, QuestionSpec, TypeSpec
from mtqa.schemas.questions import Comparison, Decision, Pair
from mtqa.store import counts, reviews, runs
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun

EVIDENCE_STAGES = ("observe", "review")
GROUPING_SETTINGS = ("tracks in a question", "pairing", "keep")

Outputs = dict[tuple[str, str], str]  # artifact ids, by stage and subject


def chosen_runs(connection: Connection, before: int | None, after: int | None) -> tuple[StoredRun, StoredRun]:
    """Return the two runs to compare. The defaults are those of the previous and the current dataset."""
    second = dataset_run(connection) if after is None else run_by_number(connection, after)
    if before is None:
        finished = (run for run in runs.all_runs(connection) if run.state == "finished" and not run.is_trial)
        if not (earlier := [run for run in finished if run.run_id < second.run_id]):
            raise InputError(f"No dataset came before that of run {second.run_id}, so there is nothing to compare.")
        return earlier[-1], second
    return run_by_number(connection, before), second


def diff(before: StoredRun, after: StoredRun) -> Diff:
    """Return the settings and the decisions that changed from one run to another."""
    for run in (before, after):
        if run.state != "finished":
            ending = "was a dry run" if run.state == "planned" else "did not finish"
            raise InputError(
                f"Run {run.run_id} {ending}, so it has no decisions to compare. mtqa status lists the runs."
            )
    old, new = (dict(run.artifacts("filter", Decision)) for run in (before, after))
    flipped = [pair_id for pair_id in new if pair_id in old and old[pair_id].outcome != new[pair_id].outcome]
    pairs, tracks, rulings = after.some("pair", Pair, flipped), after.tracks(), reviews.rulings(after, flipped)
    outputs = _outputs(before), _outputs(after)
    was, now = _settings(before), _settings(after)
    specs = before.profile.question_spec, after.profile.question_spec
    written = (run.some("compare", Comparison, flipped) for run in (before, after))
    mended = {pair_id for some in written for pair_id, comparison in some.items() if comparison.is_mended}

    def cause(pair: Pair) -> str:
        """Name the first stage whose output differs, or the change in the design that explains the difference."""
        stage = _changed_stage(pair, *outputs)
        if stage == "compare" and _design(specs[0]) != _design(specs[1]):
            return "design"
        if stage == "compare" and pair.pair_id in mended and _is_judged_alike(pair, *outputs):
            return "mend"
        if stage == "judge" and was["own criteria"] != now["own criteria"]:
            return "criteria"
        is_surplus = "surplus" in (old[pair.pair_id].rule, new[pair.pair_id].rule)
        return "keep" if stage == "filter" and is_surplus else stage

    return Diff(
        before=before.run_id,
        after=after.run_id,
        changes=[Change(setting=name, before=was[name], after=now[name]) for name in was if was[name] != now[name]],
        kept_before=sum(decision.outcome == "kept" for decision in old.values()),
        kept_after=sum(decision.outcome == "kept" for decision in new.values()),
        unchanged=len(old.keys() & new.keys()) - len(flipped),
        flips=[
            Flip(
                pair_id=pair_id,
                track_a=tracks[pair.track_a].name,
                track_b=tracks[pair.track_b].name,
                before=old[pair_id],
                after=new[pair_id],
                cause=cause(pair),
                more_tracks=[tracks[i].name for i in pair.more_tracks],
                override=rulings[pair_id].outcome if rulings[pair_id].overridden_by else None,
            )
            for pair_id, pair in pairs.items()
        ],
        added=sorted(new.keys() - old.keys()),
        removed=sorted(old.keys() - new.keys()),
        unit=max(specs, key=lambda spec: spec.tracks).unit,
        regrouped_by=[name for name in GROUPING_SETTINGS if was[name] != now[name] and old.keys() != new.keys()],
    )


def _outputs(run: StoredRun) -> Outputs:
    rows = run.query(
        "SELECT stage, subject, artifact_id FROM run_artifacts WHERE run_id = $run AND stage IN $stages",
        stages=(*STAGES, *JUDGES, "correct", *EVIDENCE_STAGES),
    )
    return {(stage, subject): artifact_id for stage, subject, artifact_id in rows}


def _is_judged_alike(pair: Pair, old: Outputs, new: Outputs) -> bool:
    return all(old.get((stage, pair.pair_id)) == new.get((stage, pair.pair_id)) for stage in JUDGES)


def _changed_stage(pair: Pair, old: Outputs, new: Outputs) -> str:
    """Name the cause of a pair's changed decision: the first stage whose output differs, or else the filter."""

    def differs(stage: str) -> bool:
        subjects = (*pair.track_ids, pair.pair_id)
        return any(old.get((stage, subject)) != new.get((stage, subject)) for subject in subjects)

    if differs("compare") or not _is_judged_alike(pair, old, new):
        return next(filter(differs, ("caption", "correct", *STAGES[1:])), "judge")
    return next(filter(differs, EVIDENCE_STAGES), "filter")


def _design(spec: QuestionSpec) -> dict[str, str]:
    """Return the parts of a design that the writer is given, as text."""
    attributes = (_defined(name, spec.descriptions.get(name, "")) for name in spec.attributes)
    return {
        "question types": ", ".join(map(_describe_type, spec.types)),
        "attributes": "all built in"
        if spec.attributes == DEFAULT_SPEC.attributes and not spec.descriptions
        else ", ".join(attributes),
        "tracks in a question": str(spec.tracks),
        "language": spec.language or "English",
    }


def _describe_type(kind: TypeSpec) -> str:
    options = f" of {kind.options} options" * (kind.form == "multiple_choice")
    return _defined(kind.name, kind.instructions and f"{kind.form} {kind.instructions}") + options


def _defined(name: str, definition: str) -> str:
    """Return a name with a short hash of its definition, if it has one, so that a change of wording shows."""
    return f"{name} (text {text_digest(definition)[:6]})" if definition else name


def _settings(run: StoredRun) -> dict[str, str]:
    """Return, as text, every setting that can change a decision."""
    prompts = counts.prompt_hashes(run)
    found = {
        "libraries": ", ".join(run.settings.libraries),
        "profile": run.profile.name,
        "pairs per track": str(run.settings.pairs_per_track),
        "seed": str(run.settings.seed),
        **_design(run.profile.question_spec),
        "own criteria": ", ".join(_defined(name, own.rubric) for name, own in run.profile.criteria.items()) or "none",
        "pairing": run.profile.pairing.prefer,
        "keep": str(run.settings.keep or "all"),
    }
    for stage in STAGES:
        hashes = sorted(sha256[:16] for (used, _), sha256 in prompts.items() if used == stage)
        found[f"{stage} maker"] = ", ".join(sorted(set(run.makers(stage).values()))) or "none"
        found[f"{stage} prompt"] = ", ".join(hashes) or "none"
        found[f"{stage} parameters"] = str(getattr(getattr(run.profile, stage), "parameters", None) or "none")
    others = (judge.describe() for stage in JUDGES[1:] if (judge := counts.judge(run, stage)))
    found["other judges"] = "; ".join(others) or "none"
    checks = run.profile.checks
    used = (f"{stage} ({', '.join(sorted(set(run.makers(stage).values())))})" for stage in checks.stages)
    found["checks"] = "; ".join(used) or "none"
    found["doubts that reject"] = (
        {True: "all", False: "none"}[doubts] if isinstance(doubts := checks.reject_doubted, bool) else ", ".join(doubts)
    )
    return found | {"policy": run.profile.policy, "thresholds": run.profile.thresholds.describe()}
