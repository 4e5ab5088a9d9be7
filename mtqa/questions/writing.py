"""This module builds the request that asks an LLM for a pair's comparative questions, and reads its reply."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle, islice

from mtqa.engine.call_cache import Request
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse
from mtqa.questions.brief import Brief
from mtqa.questions.response_schemas import writer_reply
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.question_spec import DEFAULT_SPEC, QuestionSpec
from mtqa.schemas.questions import Comparison, Draft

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


def writer_request(spec: QuestionSpec, pair_id: str, tracks: Iterable[bytes]) -> Request:
    """Return the request that asks an LLM to write the questions on one pair, or larger group, of tracks.

    `tracks` has each track's description, as JSON.
    """
    brief = Brief(pair_id)
    suggested, orders = cycle(brief.in_order_of_preference(spec.suggested)), {}
    for kind in spec.types:
        choices = spec.choices(kind.form)
        wanted = {"wanted_answer": brief.pick(kind.name, choices)} if choices else {}
        orders[kind.name] = {"prefer": list(islice(suggested, kind.suggestions)), **wanted}
    data = dict(zip(spec.track_keys, tracks, strict=True))
    return json_request(pair_id, {**data, "brief": orders}, partial(read_questions, spec, brief))


def read_questions(spec: QuestionSpec, brief: Brief, text: str) -> Comparison:
    """Parse an LLM's reply into a pair's questions, or its reason for writing none. Raise BadReplyError if faulty.

    The answers that it was asked to aim for are not enforced, because that would press it to lie.
    """
    reply = parse(text, writer_reply(spec)).model_dump()
    if reply["questions"] is None:
        if not (reason := (reply["decline_reason"] or "").strip()):
            raise BadReplyError(f"give {spec.count} questions, or a decline_reason")
        return Comparison(questions=[], declined=reason)
    drafts = [
        Draft(type=name, own_form=None if form == DEFAULT_SPEC.forms.get(name) else form, **reply["questions"][name])
        for name, form in spec.forms.items()
    ]
    faults = [f"{draft.type}: {fault}" for draft in drafts for fault in _faults(spec, draft)]
    if len({draft.question.casefold() for draft in drafts}) < len(drafts):
        faults.append(f"the {spec.count} questions must differ")
    if faults:
        raise BadReplyError("; ".join(faults))
    return brief.comparison(drafts)


def _faults(spec: QuestionSpec, draft: Draft) -> Iterator[str]:
    """Yield a message for each fault that shows in a question's text alone, such as a mention of the caption.

    The judge weighs the rest.
    """
    if not draft.attributes:
        yield "name the attribute that is compared"
    if found := NOT_HEARD.search(f"{draft.question} {draft.answer}"):
        yield f'a listener has only the audio, so do not refer to "{found[0]}"'
    if draft.form == "yes_no" and not BOTH_TRACKS.search(draft.question):
        yield "the question must relate both tracks"
    if draft.form == "sentence":
        if not all(side.casefold() in draft.answer.casefold() for side in spec.labels):
            yield f"the answer must name {'both' if spec.tracks == 2 else 'each of'} {' and '.join(spec.labels)}"
        if len(set(draft.attributes)) < 2:
            yield "compare at least two attributes"
