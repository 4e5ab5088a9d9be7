"""What the writer of comparative questions is asked, and how its reply is read."""

import re
from collections.abc import Iterator
from typing import Any

from mtqa.engine.structured import parse
from mtqa.questions.brief import Brief
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.questions import SIDES, Comparison, Draft
from mtqa.schemas.replies import CompareReply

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


def spelt_out(brief: Brief) -> dict[str, Any]:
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
