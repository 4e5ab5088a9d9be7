"""Stage 3: three questions on each pair: yes/no, short answer and sentence."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from mtqa.engine.compute import Job, compute
from mtqa.engine.ledger import Ask
from mtqa.engine.structured import parse
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.questions import SIDES, Comparison, Draft, Pair, TrackQA
from mtqa.schemas.replies import CompareReply
from mtqa.schemas.tracks import Caption
from mtqa.tasks.brief import Brief
from mtqa.tasks.build import Build, ask_about, encoded
from mtqa.tasks.offline.write import WRITER
from mtqa.tasks.stage import stage_task

# Those that captions usually cover. The writer may use any other.
PREFERRED = (
    "style", "tempo", "harmony", "instrumentation", "vocals", "mood", "production", "structure", "rhythm", "dynamics",
)  # fmt: skip
NOT_HEARD = re.compile(
    r"\b(captions?|metadata|genre tags?|tagged|file ?names?|artist'?s? names?"
    r"|titled|titles?(?! (theme|music|sequence|screen)))\b",
    re.IGNORECASE,
)
BOTH_TRACKS = re.compile(
    r"\b(tracks|pieces|songs|recordings|clips|both|the two|the other|(n?either|each|one) (track|piece|song)"
    r"|track a\b.*track b|track b\b.*track a|(?-i:A\b.*\bB|B\b.*\bA))\b",  # a bare "a" is the article
    re.IGNORECASE,
)


@stage_task
def compare(build: Build) -> None:
    ready = build.run.stored.makers("track_qa")
    pairs = [p for p in build.pairs.values() if p.track_a in ready and p.track_b in ready]
    with build.run.stage("compare", "3 Comparative QA", len(pairs)) as stage:
        if stage.name in build.models.chat:
            build.consult(stage, partial(_asks, build, pairs))
        else:
            measured = build.made("measure", Measurement)
            sides = ((Brief(p.pair_id), measured[p.track_a].whole(), measured[p.track_b].whole()) for p in pairs)
            jobs = (Job(brief.pair_id, (brief, a, b), [a.model_dump(), b.model_dump()]) for brief, a, b in sides)
            compute(stage, WRITER, jobs)


def _asks(build: Build, pairs: list[Pair]) -> Iterator[Ask]:
    tracks = {
        track_id: encoded({**caption.as_data(), "notes": [f"{i.question} {i.answer}" for i in qa.items]})
        for track_id, caption, qa in build.run.stored.beside(("caption", Caption), ("track_qa", TrackQA))
        if qa
    }
    for pair in pairs:
        brief = Brief(pair.pair_id)
        data = {"track_a": tracks[pair.track_a], "track_b": tracks[pair.track_b], "brief": _spelt_out(brief)}
        yield ask_about(pair.pair_id, data, partial(read, brief))


def _spelt_out(brief: Brief) -> dict[str, Any]:
    preferred = brief.preferring(PREFERRED)
    return {
        "yes_no": {"prefer": preferred[:2], "wanted_answer": brief.yes_no},
        "short_answer": {"prefer": preferred[2:4], "wanted_answer": brief.short_answer},
        "sentence": {"prefer": preferred[4:7]},
    }


def read(brief: Brief, text: str) -> Comparison:
    """The wanted answers are not enforced: that would press a writer to lie."""
    reply = parse(text, CompareReply)
    if reply.questions is None:
        if not (reason := (reply.decline_reason or "").strip()):
            raise BadReplyError("give three questions, or a decline_reason")
        return Comparison(questions=[], declined=reason)
    drafts = [Draft.model_validate({"type": kind, **vars(written)}) for kind, written in reply.questions]
    faults = [f"{draft.type}: {fault}" for draft in drafts for fault in _faults(draft)]
    if len({draft.question.casefold() for draft in drafts}) < len(drafts):
        faults.append("the three questions must differ")
    if faults:
        raise BadReplyError("; ".join(faults))
    return brief.comparison(drafts)


def _faults(draft: Draft) -> Iterator[str]:
    """Only what is certain from the text. The rest is the judge's to weigh."""
    if not draft.attributes:
        yield "name the attribute that is compared"
    if found := NOT_HEARD.search(f"{draft.question} {draft.answer}"):
        yield f'a listener has only the audio, so do not refer to "{found[0]}"'
    if draft.type == "yes_no" and not BOTH_TRACKS.search(draft.question):
        yield "the question must relate both tracks"
    if draft.type == "sentence":
        if not all(side.casefold() in draft.answer.casefold() for side in SIDES):
            yield "the answer must name both Track A and Track B"
        if len(set(draft.attributes)) < 2:
            yield "compare at least two attributes"
