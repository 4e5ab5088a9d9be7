"""This module decides how often a build pairs, writes and judges: once or, with --keep, until enough pairs are kept."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from mtqa.checks.policy import decisions, kept_ids
from mtqa.context.build import Build
from mtqa.context.draw import Draw
from mtqa.pairing.rounds import MIN_RATE_WINDOW, is_stalled, next_round_size
from mtqa.schemas.summary import PASS_RATE, SHORTFALL
from mtqa.store import counts, runs

ASSUMED_RATE = 0.7  # A dry run assumes that this share of the paper's pairs pass, until the workspace has decided some.
PAPER_SCORES = 9  # that such a pair must pass; a design with more is assumed to pass each as often
MIN_DECIDED = 10  # Fewer decisions say less about the pass rate than that assumption.
# Without a budget, a build stops before a paid round of so many pairs that takes it to so many times N.
COSTLY_ROUND, COSTLY_MULTIPLE = 1_000, 10


class Tally(NamedTuple):
    """This says how far a build with --keep has come."""

    passed: list[bool]  # for each pair in the order of drawing, whether it is kept
    waiting: int  # in a dry run, the pairs that a model has yet to write or judge


def rounds(build: Build) -> Iterator[int]:
    """Yield the number of each round. The caller then runs the stages from pairing to judging, which skip old items.

    With --keep, this chooses each round's pairs beforehand, and counts the kept ones afterwards.
    """
    if not (keep := build.settings.keep):
        yield 1
        return
    build.draw = draw = Draw(build.run, build.grouping, keep)
    units, number = f"{build.profile.question_spec.unit}s", 0
    while True:
        number, before = number + 1, len(draw.drawn)
        build.begin_round()
        yield number
        tally = _count(build, draw)
        if tally.waiting:
            yield from _estimate_the_rest(build, draw, tally, number + 1)
            return
        kept, drawn = sum(tally.passed), len(draw.drawn)
        build.run.progress.say(f"Round {number}: {kept:,} of {keep:,} kept so far, out of {drawn:,} {units}.")
        if kept >= keep:
            return
        if is_stalled(latest := tally.passed[-max(MIN_RATE_WINDOW, drawn - before) :]):
            _fall_short(
                build,
                f"{sum(latest):,} of the last {len(latest):,} {units} passed, so it stopped writing more. `mtqa audit` "
                "gives the reasons. Change the design or lower the thresholds, and build again.",
            )
            return
        size = next_round_size(keep, kept, drawn)
        if _needs_a_budget(build, draw, size):
            _fall_short(
                build,
                f"only {kept:,} of {drawn:,} {units} passed, so it would take about {keep * drawn // max(kept, 1):,}. "
                "To pay for that many, build again with --budget. --dry-run estimates the cost.",
            )
            return
        if not draw.prepare(size):
            _fall_short(build, _exhausted(build, drawn))
            return


def _needs_a_budget(build: Build, draw: Draw, size: int) -> bool:
    """Return whether the next round would pay, with no limit, for far more than anyone would expect of this --keep."""
    is_paid = bool(build.models.chat.keys() & {"compare", "judge"}) and not (draw.written_left or build.run.is_dry)
    is_costly = size > COSTLY_ROUND and len(draw.drawn) + size > COSTLY_MULTIPLE * (build.settings.keep or 0)
    return is_paid and is_costly and build.settings.budget is None


def _count(build: Build, draw: Draw) -> Tally:
    run = build.run
    run.writer.flush()
    decided = decisions(run.stored, build.pairs)
    kept = kept_ids(run.stored, decided)
    waiting = sum(own.rule == "no_verdict" and i not in kept for i, own in decided.items()) if run.is_dry else 0
    return Tally([group.pair_id in kept for group in draw.drawn], waiting)


def _estimate_the_rest(build: Build, draw: Draw, tally: Tally, number: int) -> Iterator[int]:
    """In a dry run, yield one more round, with all further pairs that the real build is likely to need."""
    keep, kept, units = build.settings.keep or 0, sum(tally.passed), f"{build.profile.question_spec.unit}s"
    rate, source = _pass_rate(build, kept, len(draw.drawn) - tally.waiting)
    needed = len(draw.drawn) + max(math.ceil((keep - kept) / rate) - tally.waiting, 0)
    if needed > len(draw.drawn) and draw.prepare(needed - len(draw.drawn), may_pass_written=True):
        build.begin_round()
        yield number
    if not build.run.stored.is_trial:
        note = f"To keep {keep:,}, it needs about {needed:,} {units} if {rate:.0%} pass, {source}."
        build.run.note(PASS_RATE, "pair", "", note)
    if len(draw.drawn) < needed:
        _fall_short(build, _exhausted(build, len(draw.drawn)))


def _pass_rate(build: Build, kept: int, decided: int) -> tuple[float, str]:
    """Return the share of the pairs that are likely to pass, and words that say where that figure comes from."""
    if decided >= MIN_DECIDED:
        return max(kept, 1) / decided, f"as of the {decided:,} that are judged so far"
    for run in reversed(runs.all_runs(build.run.connection)):
        if run.state in ("finished", "empty") and run.settings.profile == build.settings.profile:
            found = counts.decided(run)
            passed, made = found.outcomes["kept"] + found.rules.get("surplus", 0), sum(found.outcomes.values())
            if made >= MIN_DECIDED:
                return max(passed, 1) / made, f"as of the {made:,} in run {run.run_id}"
    spec = build.profile.question_spec
    return ASSUMED_RATE ** max(len(spec.types) * len(spec.criteria) / PAPER_SCORES, 1), "which is assumed"


def _exhausted(build: Build, drawn: int) -> str:
    units = f"{build.profile.question_spec.unit}s"
    source, advice = ("the list of --pairs has", units) if build.listed else ("the library gives", "tracks")
    return f"{source} only {drawn:,} {units}. Add {advice}, lower the thresholds, or give a smaller --keep."


def _fall_short(build: Build, why: str) -> None:
    """Record why the build cannot keep as many pairs as it was asked to. A trial is not expected to."""
    if not build.run.stored.is_trial:
        build.run.note(SHORTFALL, "pair", "", why)
