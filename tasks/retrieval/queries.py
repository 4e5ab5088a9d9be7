"""This stage writes the text queries of a retrieval benchmark."""

import math
import re
from collections.abc import Iterator
from functools import partial

from mtqa.context.build import Build
from mtqa.context.songs import songs
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.keys import digest
from mtqa.engine.requests import json_request
from mtqa.engine.structured import parse
from mtqa.rules.retrieval import WRITER, Facts, QueryPlan, facts_of
from mtqa.schemas.calls import BadReplyError
from mtqa.schemas.excerpts import Excerpt
from mtqa.schemas.measurements import Measurement
from mtqa.schemas.retrieval import Condition, Query, QueryReply
from mtqa.schemas.tracks import Caption
from mtqa.store import items
from mtqa.tasks.stage import stage_task

MAX_PER_CLIP = 3
NEGATION = re.compile(
    r"\b(no|not|non|never|nothing|without|except|avoid\w*|exclud\w+|minus|free|lack\w*|only|rather|instead|sans)\b"
    r"|n['’]t\b|less\b|instrumental|cappella|\bsolo\b",
    re.I,
)


@stage_task
def write_queries(build: Build) -> None:
    """Write text queries of varied style and length, each from one clip. A third rule something out ("no vocals")."""
    clips, seed = build.run.stored.makers("measure_clip"), build.settings.seed
    ranked = sorted(clips, key=lambda clip_id: digest([seed, "query", clip_id]))
    earlier = items.earlier_subjects(build.run.connection, "query")  # these come first: their grades may be paid for
    plans = [QueryPlan(i, turn, seed) for turn in range(MAX_PER_CLIP) for i in ranked]
    plans = sorted(plans, key=lambda plan: earlier.get(plan.subject, math.inf))[: build.profile.retrieval.queries]
    captioned, is_by_model = build.run.stored.makers("caption"), "query" in build.models.chat
    ready = [plan for plan in plans if plan.clip_id in captioned or not is_by_model]
    build.waiting["query"] = sum(plan.clip_id in build.run.backlogs["caption"].subjects for plan in plans) * is_by_model
    with build.stage("query", len(ready)) as stage:
        if is_by_model:
            build.ask_stage_model(stage, partial(_requests, build, ready))
        else:
            known = clip_facts(build)
            compute(stage, WRITER, (Job(p.subject, (p, known[p.clip_id]), [seed, known[p.clip_id]]) for p in ready))


def clip_facts(build: Build) -> dict[str, Facts]:
    """Return the facts on each clip, from its measurements and genre, that the rules use to write and grade queries."""
    clips = build.made("clip", Excerpt)
    measured = build.run.stored.artifacts("measure_clip", Measurement)
    genres = {tuple(song.mix): song.genre for song in songs(build).values()}
    return {i: facts_of(measurement, genres[clips[i].sources]) for i, measurement in measured}


def _requests(build: Build, plans: list[QueryPlan]) -> Iterator[Request]:
    captions = build.run.stored.some("caption", Caption, (plan.clip_id for plan in plans))
    for plan in plans:
        style, wanted, excluded = plan.shape
        data = {"caption": captions[plan.clip_id].caption, "style": style, "wanted": wanted, "excluded": excluded}
        yield json_request(plan.subject, data, partial(_read_query, plan))


def _read_query(plan: QueryPlan, text: str) -> Query:
    """Parse an LLM's reply as a query. Reject it if it lists something as excluded but its text does not say so."""
    reply = parse(text, QueryReply)
    if not reply.wanted:
        raise BadReplyError("list at least one wanted property")
    if reply.excluded and not NEGATION.search(reply.query):
        raise BadReplyError('the query must rule out what is excluded, with such a word as "no" or "without"')
    wanted = [Condition(text=text, is_negated=False) for text in reply.wanted]
    excluded = [Condition(text=text, is_negated=True) for text in reply.excluded]
    return plan.query(" ".join(reply.query.split()), wanted + excluded)
