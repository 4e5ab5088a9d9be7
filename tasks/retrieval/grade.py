"""These stages grade the relevance of the clips chosen for each query, and keep the queries with a relevant clip."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from mtqa.context.build import Build
from mtqa.engine.call_cache import Request
from mtqa.engine.compute import Job, compute
from mtqa.engine.requests import as_data
from mtqa.engine.structured import parse
from mtqa.providers.chat_bodies import audio_part
from mtqa.replies.completions import reply_text, require_heard
from mtqa.rules.retrieval import GRADER
from mtqa.schemas.questions import Decision
from mtqa.schemas.retrieval import MAX_GRADE, MIN_STRICT_GRADE, Pool, Query, Relevance, RelevanceReply
from mtqa.store import items
from mtqa.tasks.retrieval.queries import clip_facts
from mtqa.tasks.stage import stage_task


@stage_task
def grade(build: Build) -> None:
    """Grade how relevant each chosen clip is to its query, from 0 to 3, with an audio model or by rules."""
    queries = items.queries(build.run.stored)
    pooled = [(queries[i], clip_id) for i, pool in build.made("pool", Pool).items() for clip_id in pool.ranks]
    with build.stage("relevance", len(pooled)) as stage:
        if stage.name in build.models.chat:
            build.ask_stage_model(stage, partial(_requests, build, pooled))
        else:
            facts = clip_facts(build)
            compute(stage, GRADER, (Job(f"{q.query_id}:{i}", (q.conditions, facts[i]), facts[i]) for q, i in pooled))


def _requests(build: Build, pooled: list[tuple[Query, str]]) -> Iterator[Request]:
    for query, clip_id in pooled:
        wanted, excluded = ([c.text for c in query.conditions if c.is_negated == is_so] for is_so in (False, True))
        text = as_data({"query": query.text, "wanted": wanted, "excluded": excluded})
        attachment = partial(_parts, build.workspace.clip(clip_id), text)
        subject, read = f"{query.query_id}:{clip_id}", partial(_read_grade, bool(excluded))
        yield Request(subject, [{"audio": clip_id}, text], read, attachment, build.profile.retrieval.seconds)


def _parts(clip: Path, text: str) -> list[dict[str, Any]]:
    return [*audio_part(clip.read_bytes()), {"type": "text", "text": text}]


def _read_grade(has_negation: bool, response: str) -> Relevance:
    """Parse the grading model's reply. A clip with something that the query rules out never gets the top grade of 3."""
    reply = parse(require_heard(reply_text(response)), RelevanceReply)
    require_heard(reply.reason)
    is_broken = has_negation and reply.hears_excluded
    grade = min(reply.grade, MAX_GRADE - is_broken)
    return Relevance.model_validate({"grade": grade, "reason": reply.reason, "breaks_negation": is_broken})


@stage_task
def keep_answered(build: Build) -> None:
    """Keep the queries that have a clip of relevance grade 2 or 3, unless grading failed for any of their clips."""
    stored, stage = build.run.stored, build.run.silent_stage("filter", 0)
    qrels = items.qrels(stored)
    failed = {problem.subject.partition(":")[0] for problem in stored.notes("problem") if problem.stage == "relevance"}
    for query_id in items.queries(stored):
        relevant = sum(grade >= MIN_STRICT_GRADE for grade in qrels.get(query_id, {}).values())
        if query_id in failed:
            decision = Decision(outcome="failed", rule="grading_failed", reason="a candidate got no grade")
        elif relevant:
            decision = Decision(outcome="kept", rule="answered", reason=f"clips of grade 2 or 3: {relevant}")
        else:
            decision = Decision(outcome="rejected", rule="unanswered", reason="no clip has grade 2 or 3")
        stage.succeed(query_id, decision)
