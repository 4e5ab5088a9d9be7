"""This module serves the pages on which people rate questions.

So as not to sway a rater, the pages get no judge's score, caption, track name or other rater's score.
"""

import tomllib
from collections import defaultdict
from pathlib import Path

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mtqa.schemas.questions import Comparison, Pair
from mtqa.schemas.reviews import Opinion, Person, Rating
from mtqa.store import reviews
from mtqa.store.inbox import PendingEntry
from mtqa.web.site import Site, parameters, with_body

RUBRIC = tomllib.loads(Path(__file__).with_name("rubric.toml").read_text(encoding="utf-8"))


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
            sample, comparisons = snapshot.sample, snapshot.rated.some("compare", Comparison, snapshot.sample)
            pairs, ratings = snapshot.rated.some("pair", Pair, sample), reviews.ratings(snapshot.connection)
        by_rater: dict[str, dict[str, Rating]] = defaultdict(dict)
        for rating in ratings:
            by_rater[rating.rater.lower()][rating.item_id] = rating

        def done(rater: str) -> list[bool]:
            return [all(q.item_id in by_rater[rater.lower()] for q in comparisons[i].questions) for i in sample]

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
                    rubric=RUBRIC,
                )
        names = {rating.rater.lower(): rating.rater for rating in reversed(ratings)}.values()
        raters = {name: sum(done(name)) for name in sorted(names, key=str.lower)}
        return self._site.page("raters", finished=query.rater, pairs=len(sample), raters=raters, rubric=RUBRIC)

    def save(self, _: Request, body: bytes) -> Response:
        """Store a person's rating of a question, even of one that a build has replaced since the page was loaded."""
        opinion = Opinion.model_validate_json(body)
        with self._store_copy.snapshot() as snapshot:
            if not (pair_id := snapshot.questions.get(opinion.item_id)):
                raise HTTPException(404, "This workspace has no such question.")
        rating = Rating(**dict(opinion), pair_id=pair_id, source="page")
        self._store_copy.send(PendingEntry(rating_log=[rating]))
        return JSONResponse({"entry_id": rating.entry_id})


def _next_unrated(progress: list[bool], after: int = 0) -> int | None:
    """Return the position, from 1, of the next pair that a rater has not finished, wrapping around, or None."""
    places = [*range(after + 1, len(progress) + 1), *range(1, after)]
    return next((place for place in places if not progress[place - 1]), None)
