"""This stage, the third of four, writes the questions that compare tracks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial

from mtqa.checks.ears import unheard_tracks
from mtqa.context.build import Build
from mtqa.context.merged_notes import answered_request, other_notes
from mtqa.context.model_stage import ModelStage, ask_on_pairs
from mtqa.context.older_results import EARS_READER, keeps_older_results
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute, compute_with, uncached_jobs
from mtqa.engine.requests import encoded
from mtqa.engine.run import Stage
from mtqa.engine.scheduler import RequestsOn
from mtqa.questions.brief import Brief
from mtqa.questions.unasked import warning_of_unasked
from mtqa.questions.writing import writer_request
from mtqa.rules.balanced_writer import BALANCED_WRITER, BalancedWriter, PairFacts, undisputed
from mtqa.rules.group_writer import GROUP_WRITER, Group
from mtqa.rules.sound_facts import Content, content_of
from mtqa.rules.writer import WRITER
from mtqa.schemas.measurements import Measurement, Measures
from mtqa.schemas.observations import LABELS
from mtqa.schemas.profile import Chat
from mtqa.schemas.questions import Comparison, Pair, TrackQA
from mtqa.schemas.tracks import Caption
from mtqa.store.evidence import corrections, observations
from mtqa.tasks.stage import overlapping_task


@overlapping_task
def compare(build: Build) -> None:
    """Write one question of each of the profile's types on each pair, with an LLM or by rules."""
    if "compare" not in build.models.chat:
        build.scheduler.wait()
    ready = build.expected("track_qa")
    pairs = [p for p in build.pairs.values() if ready.issuperset(p.track_ids)]
    if "compare" in build.models.chat:
        step = ModelStage("compare", "track_qa", ("caption", "correct", "track_qa"))
        ask_on_pairs(build, step, (pair.pair_id for pair in pairs), partial(_requests, build))
        return
    with build.stage("compare", len(pairs)) as stage:
        if not build.profile.question_spec.has_default_questions:
            compute(stage, GROUP_WRITER, _group_jobs(build, pairs))
            return
        if _is_judged_by_rules(build):
            # The questions depend on what the ears will hear, so a dry run cannot know those that a judge would get.
            unheard = unheard_tracks(build)
            for pair in (pair for pair in pairs if unheard.intersection(pair.track_ids)):
                stage.defer(pair.pair_id)
            pairs = [pair for pair in pairs if unheard.isdisjoint(pair.track_ids)]
        if contents := _known_contents(build, stage):
            _write_balanced(build, stage, pairs, contents)
        else:
            measured = build.made("measure", Measurement)
            sides = ((Brief(p.pair_id), measured[p.track_a].whole(), measured[p.track_b].whole()) for p in pairs)
            jobs = (Job(brief.pair_id, (brief, a, b), [a.model_dump(), b.model_dump()]) for brief, a, b in sides)
            compute(stage, WRITER, jobs)


@contextmanager
def _requests(build: Build, stage: Stage) -> Iterator[RequestsOn]:
    run, spec = build.run.stored, build.profile.question_spec
    corrected, others = corrections(run), other_notes(build)

    def describe(track_id: str, caption: Caption, qa: TrackQA) -> list[bytes]:
        shown = caption.as_data() | ({"caption": corrected[track_id].caption} if track_id in corrected else {})
        versions = (tuple(f"{q.question} {q.answer}" for q in own.items) for own in (qa, *others.get(track_id, ())))
        return [encoded({**shown, "notes": list(notes)}) for notes in dict.fromkeys(versions)]

    def requests_on(pair_ids: Sequence[str]) -> Iterator[Request]:
        needed = {i for pair_id in pair_ids for i in build.pairs[pair_id].track_ids}
        captions, notes = run.unparsed("caption", needed), run.unparsed("track_qa", needed)
        described: dict[str, list[bytes]] = {}  # each track's part of a request, in each version of its notes
        for pair_id in pair_ids:
            track_ids = build.pairs[pair_id].track_ids
            for i in filter(notes.__contains__, track_ids):
                caption, qa = Caption.model_validate_json(captions.pop(i)), TrackQA.model_validate_json(notes.pop(i))
                described[i] = describe(i, caption, qa)
            if all(i in described for i in track_ids):
                yield request(pair_id, map(described.__getitem__, track_ids))

    with warning_of_unasked(stage, spec) as note:
        request = answered_request(build, partial(writer_request, spec, note=note), bool(others))
        yield requests_on


def _group_jobs(build: Build, pairs: list[Pair]) -> Iterator[Job[Group]]:
    spec = build.profile.question_spec
    measures = _undisputed_measures(build)
    for pair in pairs:
        tracks = {side: measures[i] for side, i in zip(spec.labels, pair.track_ids, strict=True)}
        inputs = [list(spec.forms), sorted(spec.attributes), *(own.model_dump() for own in tracks.values())]
        yield Job(pair.pair_id, Group(Brief(pair.pair_id), spec, tracks), inputs)


def _undisputed_measures(build: Build) -> dict[str, Measures]:
    labels = {i: ears[LABELS] for i, ears in observations(build.run.stored).items() if LABELS in ears}
    return {i: undisputed(own.whole(), labels.get(i)) for i, own in build.run.stored.artifacts("measure", Measurement)}


def _is_judged_by_rules(build: Build) -> bool:
    return not any(isinstance(judge, Chat) for judge in build.profile.judges.values())


def _known_contents(build: Build, stage: Stage) -> dict[str, Content]:
    """Return each track's voice, language and instruments if the rules may ask about them, and else nothing.

    An LLM judge could not find them in the captions, and labels are never sent to a model.
    """
    if not _is_judged_by_rules(build):
        return {}
    ears = observations(build.run.stored)
    contents = {track_id: content_of(ears.get(track_id, {})) for track_id in (build.tracks if ears else ())}
    if set(contents.values()) <= {content_of({})}:
        return {}
    if not build.profile.checks.tables and keeps_older_results(build, EARS_READER):
        stage.warn(
            "The library's labels are not asked about, to keep the questions that were rated or paid for. "
            "--take-new-tags writes new questions with them."
        )
        return {}
    return contents


def _write_balanced(build: Build, stage: Stage, pairs: list[Pair], contents: dict[str, Content]) -> None:
    """Write the questions of the new pairs, starting with those that have the fewest differences to choose from."""
    measures = _undisputed_measures(build)

    def job(pair: Pair) -> Job[PairFacts]:
        a, b = pair.track_ids
        facts = PairFacts(Brief(pair.pair_id), (measures[a], measures[b]), (contents[a], contents[b]))
        return Job(pair.pair_id, facts, [known.model_dump() for known in (*facts.measures, *facts.contents)])

    todo = list(uncached_jobs(stage, BALANCED_WRITER, map(job, pairs)))
    todo.sort(key=lambda own: len(own[0].argument.differences()))
    build.run.writer.flush()
    writer = BalancedWriter(written for _, written in build.run.stored.as_written.artifacts("compare", Comparison))
    compute_with(stage, BALANCED_WRITER, todo, lambda facts: nullcontext(enumerate(map(writer.write, facts))))
