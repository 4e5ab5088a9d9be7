"""This module finds the questions that another workspace paid for on top of its own single-track notes.

After a merge, a track may have two replies to one request of stage 2. A pair's request holds its tracks' notes, so only
the notes that it was written from find its reply in the cache.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import islice, product

from mtqa.context.build import Build
from mtqa.engine import keys
from mtqa.engine.call_cache import Request
from mtqa.engine.structured import parse
from mtqa.questions.response_schemas import track_reply
from mtqa.replies.completions import reply_text
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.question_spec import QuestionSpec
from mtqa.schemas.questions import TrackQA
from mtqa.store import cache

MAX_COMBINATIONS = 256  # for one group; five tracks with three replies each have 243


def read_notes(spec: QuestionSpec, text: str) -> TrackQA:
    """Return the single-track questions in a reply of stage 2, or raise BadReplyError."""
    topics = parse(text, track_reply(spec)).model_dump()
    return TrackQA.model_validate({"items": [{"attribute": topic, **item} for topic, item in topics.items()]})


def other_notes(build: Build) -> dict[str, list[TrackQA]]:
    """Return the usable replies to each track's request of stage 2 that this build did not use, by track id."""
    found: dict[str, list[TrackQA]] = {}
    for track_id, response in cache.unused_replies(build.run.connection, build.run.stored.run_id, "track_qa"):
        with suppress(BadReplyError):
            notes = read_notes(build.profile.question_spec, reply_text(response))
            found.setdefault(track_id, []).append(notes)
    return found


def answered_request(
    build: Build, request_of: Callable[[str, Iterable[bytes]], Request], has_versions: bool
) -> Callable[[str, Iterable[Sequence[bytes]]], Request]:
    """Return a function that gives a pair's request, with those of its tracks' notes for which a reply is stored.

    It takes the pair's id, and each track's data in all its versions, of which the first is used if no reply is stored.
    """
    template_id = keys.template_id(build.models.template("compare"))
    places = cache.places_in_order(build.run.connection, template_id) if has_versions else {}

    def request(pair_id: str, tracks: Iterable[Sequence[bytes]]) -> Request:
        versions = islice(product(*tracks), MAX_COMBINATIONS)
        first, *others = (request_of(pair_id, own) for own in versions)
        if not others:
            return first
        return max(first, *others, key=lambda own: places.get(keys.call_key(template_id, own.content), -1))

    return request
