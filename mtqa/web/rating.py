"""This module serves the pages on which people rate questions.

So as not to sway a rater, the pages get no judge's score, caption, track name or other rater's score.
"""

import tomllib
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mtqa.errors import InputError
from mtqa.schemas.question_spec import NUMBER_WORDS, QuestionSpec
from mtqa.schemas.questions import Comparison, Pair
from mtqa.schemas.reviews import Opinion, Person, Rating
from mtqa.store import reviews
from mtqa.store.inbox import PendingEntry
from mtqa.web.site import Site, parameters, with_body

RUBRIC_FILE = Path(__file__).with_name("rubric.toml")


class _Query(BaseModel):
    rater: Person | None = None
    at: int | None = Field(None, ge=1)  # the position in the sample, from 1


class RatingPages:
    def __init__(self, site: Site) -> None:
        self._site, self._store_copy = site, site.store_copy
        self.routes = [Route("/rate", self.rate), Route("/ratings", with_body(self.save), methods=["POST"])]

    def rate(self, request: Request) -> Response:
        query = parameters(request, _Query)
        with self._store_copy.snapshot() as snapshot:
            sample = snapshot.sample
            comparisons = snapshot.rated.as_written.some("compare", Comparison, sample)  # as the judge saw them
            pairs, ratings = snapshot.rated.some("pair", Pair, sample), reviews.ratings(snapshot.connection)
            spec = snapshot.rated.profile.question_spec
        by_rater: dict[str, dict[str, Rating]] = defaultdict(dict)
        for rating in ratings:
            by_rater[rating.rater.lower()][rating.item_id] = rating

        def done(rater: str) -> list[bool]:
            scored = {item_id for item_id, rating in by_rater[rater.lower()].items() if not rating.lacks(spec.scales)}
            return [all(q.item_id in scored for q in comparisons[i].questions) for i in sample]

        if query.rater and sample:
            progress = done(query.rater)
            if at := query.at if query.at and query.at <= len(sample) else _next_unrated(progress):
                return self._site.page(
                    "rate",
                    rater=query.rater,
                    at=at,
                    progress=progress,
                    next_unrated=_next_unrated(progress, after=at),
                    pair=pairs[sample[at - 1]],
                    questions=comparisons[sample[at - 1]].questions,
                    own=by_rater[query.rater.lower()],
                    spec=spec,
                    rubric=_rubric(spec),
                )
        names = {rating.rater.lower(): rating.rater for rating in reversed(ratings)}.values()
        raters = {name: sum(done(name)) for name in sorted(names, key=str.lower)}
        return self._site.page(
            "raters", finished=query.rater, pairs=len(sample), raters=raters, spec=spec, rubric=_rubric(spec)
        )

    def save(self, _: Request, body: bytes) -> Response:
        """Store a person's rating of a question, even of one that a build has replaced since the page was loaded.

        The page may also be older than one of the profile's criteria. The next page then asks for that score.
        """
        opinion = Opinion.model_validate_json(body)
        with self._store_copy.snapshot() as snapshot:
            if not (pair_id := snapshot.questions.get(opinion.item_id)):
                raise HTTPException(404, "This workspace has no such question.")
            for name in (name for name in opinion.other_scores if name not in snapshot.criteria):
                raise InputError(f"This workspace has no criterion called {name[:50]!r}.")
            rating = Rating(**dict(opinion), pair_id=pair_id, source="page")
            if snapshot.criteria:
                earlier = {own.place: own for own in reviews.ratings(snapshot.connection, pair_id)}
                rating = rating.following(earlier.get(rating.place))
        self._store_copy.send(PendingEntry(rating_log=[rating]))
        return JSONResponse({"entry_id": rating.entry_id})


@lru_cache(maxsize=8)
def _rubric(spec: QuestionSpec) -> dict[str, dict[str, Any]]:
    """Return what a rater is asked on each scale, and what each score means."""
    tracks = "both tracks" if spec.tracks == 2 else f"all {NUMBER_WORDS[spec.tracks]} tracks"
    scales = tomllib.loads(RUBRIC_FILE.read_text(encoding="utf-8").replace("{tracks}", tracks))
    own = {criterion.name: scales["own"] | {"ask": criterion.rubric} for criterion in spec.criteria if criterion.rubric}
    return {name: own.get(name) or scales[name] for name in spec.scales}


def _next_unrated(progress: list[bool], after: int = 0) -> int | None:
    """Return the position, from 1, of the next pair that a rater has not finished, wrapping around, or None."""
    places = [*range(after + 1, len(progress) + 1), *range(1, after)]
    return next((place for place in places if not progress[place - 1]), None)
