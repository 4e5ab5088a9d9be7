"""This module runs a stage of a build that sends one request on each track or pair to a model behind a server.

An item whose input is as in an earlier run gets that run's answer, without its request being made. The others are sent
as soon as the stage before has finished their input.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass

from mtqa.context.build import Build
from mtqa.context.unchanged import same_as_in
from mtqa.engine import keys
from mtqa.engine.run import Stage
from mtqa.engine.scheduler import OpenStage, RequestsOn
from mtqa.schemas.options import MERGE
from mtqa.schemas.summary import title
from mtqa.store import batches, reuse, runs

PAGE = 15_000  # items whose requests are made at a time, which bounds the input that is held in memory

# This gives the function that makes a stage's requests. Its block ends when the stage does.
Prepare = Callable[[Stage], AbstractContextManager[RequestsOn]]
Needs = Mapping[str, Sequence[str]]  # for each item, the ids of the tracks and the pair that its request is made from


@dataclass(frozen=True)
class ModelStage:
    """This says where a stage stands among the others."""

    name: str
    follows: str  # the stage that may still be making its input
    inputs: tuple[str, ...]  # every stage whose output goes into its requests, or into the reading of their replies
    title: str = ""  # if it is not the stage's usual one


def ask_on_tracks(build: Build, step: ModelStage, track_ids: Iterable[str], prepare: Prepare) -> None:
    """Get the stage's answer on each of these tracks. Within `overlapping`, its last calls go on after this returns."""
    needs = {i: (i,) for i in sorted(track_ids)}
    _ask(build, step, needs, needs if step.name == "caption" else build.tracks, prepare)


def ask_on_pairs(build: Build, step: ModelStage, pair_ids: Iterable[str], prepare: Prepare) -> None:
    """Do what `ask_on_tracks` does, for pairs."""
    _ask(build, step, {i: (i, *build.pairs[i].track_ids) for i in sorted(pair_ids)}, build.pairs, prepare)


def is_live(build: Build, stage: str) -> bool:
    """Return whether a stage makes only live calls. Otherwise it is a dry run's, or submits or collects batch jobs."""
    return not (build.run.is_dry or build.is_batched(stage) or batches.open_batches(build.run.connection))


def open_stage(build: Build, name: str, total: int, shown_as: str = "") -> OpenStage:
    """Return a stage that makes live calls, and open it unless it was begun early."""
    if name in build.scheduler.stages:
        return build.scheduler.stages[name]
    template = build.models.template(name)
    if any(other.template == template for other in build.scheduler.stages.values()):
        build.scheduler.wait()  # Two judges that are set up alike share their replies, and must not both pay for one.
    with ExitStack() as exits:
        stage = exits.enter_context(build.run.stage(name, shown_as or title(name), total))
        served = build.served(stage, build.models.chat[name], template)
        return build.scheduler.open(served, exits.pop_all())


def _ask(build: Build, step: ModelStage, needs: Needs, every: Collection[str], prepare: Prepare) -> None:
    if not is_live(build, step.name):
        return _ask_and_wait(build, step, needs, every, prepare)
    with build.scheduler.running():
        opened = open_stage(build, step.name, len(needs), step.title)
        opened.stage.resize(len(needs))
        requests_on = _in_pages(opened.exits.enter_context(prepare(opened.stage)))
        unfinished = build.unfinished(step.follows)
        todo = _without_unchanged(build, step, opened.stage, {i: needs[i] for i in needs if i not in opened.added})
        opened.add([i for i in todo if unfinished.isdisjoint(needs[i])], requests_on)
        if held := {i: needs[i] for i in todo if not unfinished.isdisjoint(needs[i])}:
            opened.hold(held, build.scheduler.stages[step.follows], requests_on)
        opened.is_complete = True
        return build.scheduler.run_until(lambda: not opened.has_ready_items)


def _ask_and_wait(build: Build, step: ModelStage, needs: Needs, every: Collection[str], prepare: Prepare) -> None:
    build.scheduler.wait()
    with build.run.stage(step.name, step.title or title(step.name), len(needs)) as stage, prepare(stage) as requests_on:
        todo = _without_unchanged(build, step, stage, needs)
        # A batch job of an earlier run may bring replies on other items too, and only their requests can read them.
        known = sorted(every) if batches.open_batches(build.run.connection) else todo
        build.ask_stage_model(stage, lambda: _in_pages(requests_on)(known), only=set(todo))


def _in_pages(requests_on: RequestsOn) -> RequestsOn:
    return lambda ids: (own for start in range(0, len(ids), PAGE) for own in requests_on(ids[start : start + PAGE]))


def _without_unchanged(build: Build, step: ModelStage, stage: Stage, needs: Needs) -> list[str]:
    """Copy the answers on the items whose input is as in an earlier run, and return the ids of those left to do."""
    run, todo = build.run.stored, [i for i in needs if not stage.skips(i)]
    merge = runs.latest_run(run.connection, MERGE)  # A merge may put other replies first.
    settings = build.profile.model_dump(mode="json", exclude={"name", "policy", "thresholds", "alignment", "prices"})
    template_id = keys.template_id(build.models.template(step.name))
    if not (source := same_as_in(build.run, step.name, [template_id, settings, merge and merge.run_id])):
        return todo
    changed = reuse.differing_subjects(run, source, step.inputs)
    copied = reuse.copy_answers(run, source, step.name, (i for i in todo if changed.isdisjoint(needs[i])))
    stage.count_done(len(copied))
    return [i for i in todo if i not in copied]
