"""This module builds the request that asks an LLM for a pair's comparative questions, and reads its reply."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle, islice
from typing import Any

from mtqa.engine.call_cache import Request
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse_noting
from mtqa.questions.brief import Brief
from mtqa.questions.response_schemas import writer_reply, wrong_option_fields
from mtqa.questions.unasked import Note
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.question_spec import BUILT_IN_TYPES, QuestionSpec, TypeSpec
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
ALL_TRACKS = re.compile(r"\b(all|others|any other|every|three|four|five|\w+est|most|least)\b", re.IGNORECASE)
LABEL = re.compile(r"\bTrack [A-Z]\b")
OPTION_MARK = re.compile(r"\(?[A-Fa-f1-6][).:] ")
OTHER_OPTIONS = re.compile(r"\b(?:(?:all|none|both) of (?:the above|these options)|options? (?-i:[A-F1-6])\b)", re.I)


def writer_request(spec: QuestionSpec, pair_id: str, tracks: Iterable[bytes], note: Note = None) -> Request:
    """Return the request that asks an LLM to write the questions on one pair, or larger group, of tracks.

    `tracks` has each track's description, as JSON. `note` gets each reply that has more than its schema.
    """
    brief = Brief(pair_id)
    suggested, orders = cycle(brief.in_order_of_preference(spec.suggested)), {}
    for kind in spec.types:
        # A wording cannot reach a wanted ordering. The tracks' order is drawn at random, which balances those.
        choices = () if kind.form == "ordering" else spec.choices(kind.form)
        wanted: dict[str, object] = {"wanted_answer": brief.pick(kind.name, choices)} if choices else {}
        if kind == BUILT_IN_TYPES["multiple_choice"]:  # This is true as often as two tracks drawn at random are one.
            wanted["one_track_twice"] = brief.pick("one track twice", range(spec.tracks)) == 0
        orders[kind.name] = {"prefer": list(dict.fromkeys(islice(suggested, kind.suggestions))), **wanted}
    data = dict(zip(spec.track_keys, tracks, strict=True))
    return json_request(pair_id, {**data, "brief": orders}, partial(read_questions, spec, brief, note=note))


def read_questions(spec: QuestionSpec, brief: Brief, text: str, note: Note = None) -> Comparison:
    """Parse an LLM's reply into a pair's questions, or its reason for writing none. Raise BadReplyError if faulty.

    The answers that it was asked to aim for are not enforced, because that would press it to lie.
    """
    reply = parse_noting(text, writer_reply(spec), note).model_dump()
    if reply["questions"] is None:
        if not (reason := (reply["decline_reason"] or "").strip()):
            raise BadReplyError(f"give {spec.count} questions, or a decline_reason")
        return Comparison(questions=[], declined=reason)
    drafts = [_draft(spec, brief, kind, reply["questions"][kind.name]) for kind in spec.types]
    faults = [f"{draft.type}: {fault}" for draft in drafts for fault in text_faults(spec, draft)]
    if len({draft.question.casefold() for draft in drafts}) < len(drafts):
        faults.append(f"the {spec.count} questions must differ")
    if faults:
        raise BadReplyError("; ".join(faults))
    return brief.comparison(drafts)


def _draft(spec: QuestionSpec, brief: Brief, kind: TypeSpec, fields: dict[str, Any]) -> Draft:
    wrong = [fields.pop(name) for name in wrong_option_fields(kind)]
    options = brief.options(kind.name, fields["answer"], wrong) if wrong else None
    own_form = None if kind.name in BUILT_IN_TYPES else kind.form
    return Draft(type=kind.name, own_form=own_form, options=options, language=spec.language, **fields)


def text_faults(spec: QuestionSpec, draft: Draft) -> Iterator[str]:
    """Yield a message for each fault that shows in a question's text alone, such as a mention of the caption.

    The judge weighs the rest.
    """
    shown = " ".join([draft.question, *(draft.options or [draft.answer])])
    if not draft.attributes:
        yield "name the attribute that is compared"
    # The patterns are English, and in another language their words may mean something else.
    if not draft.language and (found := NOT_HEARD.search(shown)):
        yield f'a listener has only the audio, so do not refer to "{found[0]}"'
    if draft.form == "yes_no" and not draft.language and not _relates_tracks(spec, draft.question):
        yield f"the question must relate {'both' if spec.tracks == 2 else 'the'} tracks"
    # For the paper's questions, such a reply has always been accepted, and refusing it now would pay for another.
    if not spec.has_default_questions and (absent := set(LABEL.findall(shown)) - set(spec.labels)):
        yield f"there is no {min(absent)}"
    if draft.options:
        yield from _option_faults(draft.options)
    if draft.form == "sentence":
        if not all(side.casefold() in draft.answer.casefold() for side in spec.labels):
            yield f"the answer must name {'both' if spec.tracks == 2 else 'each of'} {' and '.join(spec.labels)}"
        if draft.type == "sentence" and len(set(draft.attributes)) < min(2, len(spec.attributes)):
            yield "compare at least two attributes"


def _relates_tracks(spec: QuestionSpec, question: str) -> bool:
    is_of_a_group = spec.tracks > 2 and (len(set(LABEL.findall(question))) > 1 or ALL_TRACKS.search(question))
    return bool(is_of_a_group or BOTH_TRACKS.search(question))


def _option_faults(options: list[str]) -> Iterator[str]:
    """Yield what would go wrong when the options are shown under letters, and in another order."""
    if len({" ".join(option.casefold().split()).rstrip(".") for option in options}) < len(options):
        yield "the answer and the wrong options must all differ"
    if any(OPTION_MARK.match(option) for option in options):
        yield "give each option's own words, without a letter or number before them"
    if found := next(filter(None, map(OTHER_OPTIONS.search, options)), None):
        yield f'the options are shuffled, so none may say "{found[0]}"'
