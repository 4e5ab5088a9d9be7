"""This module serves the pages on which people rate questions, and stores what they enter.

So as not to sway a rater, the pages get no judge's score, caption, track name or other rater's score.
"""

from collections.abc import Iterable

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from mtqa.errors import InputError
from mtqa.schemas.drafts import PAGE, TICK, Change, Draft, milliseconds
from mtqa.schemas.questions import Comparison, Pair
from mtqa.schemas.reviews import SCALES, Opinion, Person, Rating, folded, utc_now
from mtqa.store import rater_keys, reviews
from mtqa.store.inbox import PendingEntry
from mtqa.web.rater_names import RaterNames
from mtqa.web.rubric import rubric
from mtqa.web.site import Site, parameters, with_body
from mtqa.web.store_copy import Snapshot
from mtqa.web.visitors import link_cookie


class _Query(BaseModel):
    rater: Person | None = None
    at: int | None = Field(None, ge=1)  # the position in the sample, from 1


class _Sample:
    """This holds the questions that people are asked to rate, as the judge saw them."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._connection, self.spec = snapshot.connection, snapshot.rated.profile.question_spec
        written = snapshot.rated.as_written.some("compare", Comparison, snapshot.sample)
        self.questions = [written[pair_id].questions for pair_id in snapshot.sample]  # one list for each pair

    def entered_by(self, rater: str) -> dict[str, Draft]:
        return reviews.entered(self._connection, rater, (q.item_id for own in self.questions for q in own))

    def progress(self, entered: dict[str, Draft]) -> list[bool]:
        """Return whether a rater has finished each pair."""
        done = {item_id for item_id, draft in entered.items() if draft.is_done(self.spec.scales)}
        return [all(question.item_id in done for question in own) for own in self.questions]


class RatingPages:
    def __init__(self, site: Site) -> None:
        self._site, self._store_copy = site, site.store_copy
        self.routes = [
            Route("/rate", self.rate),
            Route("/rate/leave", self.leave, methods=["POST"]),
            Route("/ratings", with_body(self.save), methods=["POST"]),
            Route("/ratings/changes", with_body(self.change), methods=["POST"]),
        ]

    def rate(self, request: Request) -> Response:
        query = parameters(request, _Query)
        with self._store_copy.snapshot() as snapshot:
            sample = _Sample(snapshot)
            if not query.rater:
                return self._start_page(request, snapshot, sample)
            try:
                if names := self._names(request, snapshot):
                    names.require_usable(query.rater)
            except HTTPException as refusal:
                return self._start_page(request, snapshot, sample, refusal=refusal.detail)
            entered = sample.entered_by(query.rater)
            progress = sample.progress(entered)
            if not (at := query.at if query.at and query.at <= len(progress) else _next_unrated(progress)):
                return self._start_page(request, snapshot, sample, finished=query.rater)
            pair = snapshot.rated.artifact("pair", snapshot.sample[at - 1], Pair)
        return self._site.page(
            "rate",
            rater=query.rater,
            at=at,
            progress=progress,
            next_unrated=_next_unrated(progress, after=at),
            pair=pair,
            questions=sample.questions[at - 1],
            entered=entered,
            # What the rater enters on this page must count as later than all that it shows.
            now=milliseconds(max([utc_now(), *(draft.made_at for draft in entered.values())])),
            spec=sample.spec,
            rubric=rubric(sample.spec),
        )

    def _start_page(
        self, request: Request, snapshot: Snapshot, sample: _Sample, finished: str | None = None, refusal: str = ""
    ) -> Response:
        """Return the page that comes before and after the pairs. Only an auditor sees the other raters on it."""
        invited = request.state.visitor.rater
        names = {folded(invited): invited} if invited else {}
        if not self._site.is_rate_only:
            keyed = {folded(key.rater): key.rater for key in rater_keys.read(self._store_copy.workspace)}
            names = keyed | reviews.rater_names(snapshot.connection) | names
        return self._site.page(
            "raters",
            403 if refusal else 200,
            finished=finished,
            refusal=refusal,
            invited=invited,
            now=milliseconds(utc_now()),
            pairs=len(sample.questions),
            raters={name: sum(sample.progress(sample.entered_by(name))) for _, name in sorted(names.items())},
            spec=sample.spec,
            rubric=rubric(sample.spec),
        )

    def leave(self, _: Request) -> Response:
        """Make this browser forget its personal link, so that the next person at the computer does not have it."""
        response = JSONResponse({"message": "This browser has forgotten the personal link.", "location": "/rate"})
        response.delete_cookie(link_cookie(self._store_copy.workspace))
        return response

    def change(self, request: Request, body: bytes) -> Response:
        """Store what a rater has entered on the page, and reply with all that they now have on that question."""
        change = Change.model_validate_json(body)
        with self._store_copy.snapshot() as snapshot:
            pair_id = _pair_of(snapshot, change.item_id, change.scores)
            if names := self._names(request, snapshot):
                names.take(change.rater)
            blank = Draft(item_id=change.item_id, pair_id=pair_id, rater=change.rater)
            before = reviews.entered(snapshot.connection, change.rater, [change.item_id]).get(change.item_id, blank)
            if draft := before.after(change):
                rating = draft.as_rating()
                self._store_copy.send(PendingEntry(draft_log=[draft], rating_log=[rating] if rating else []))
        return JSONResponse((draft or before).model_dump(include={"scores", "note", "cannot_rate"}))

    def save(self, request: Request, body: bytes) -> Response:
        """Store a whole rating that a program sends. It counts as entered when it arrives."""
        opinion = Opinion.model_validate_json(body)
        with self._store_copy.snapshot() as snapshot:
            pair_id = _pair_of(snapshot, opinion.item_id, opinion.other_scores, built_in=())
            if (names := self._names(request, snapshot)) and not names.may_add(opinion.rater, opinion.item_id):
                names.take(opinion.rater)
            before = reviews.entered(snapshot.connection, opinion.rater, [opinion.item_id]).get(opinion.item_id)
            made_at = max(utc_now(), before.made_at + TICK) if before else utc_now()
            rating = Rating(**dict(opinion.following(before)), pair_id=pair_id, source=PAGE, made_at=made_at)
            self._store_copy.send(PendingEntry(rating_log=[rating]))
        return JSONResponse({"entry_id": rating.entry_id})

    def _names(self, request: Request, snapshot: Snapshot) -> RaterNames | None:
        """Return the check of raters' names, or None for an auditor, who can see and import all ratings anyway."""
        if not self._site.is_rate_only:
            return None
        return RaterNames(self._store_copy.workspace, snapshot.connection, request.state.visitor)


def _pair_of(snapshot: Snapshot, item_id: str, criteria: Iterable[str], built_in: tuple[str, ...] = SCALES) -> str:
    """Return the pair of a rated question, even of one that a build has replaced since the page was loaded."""
    if not (pair_id := snapshot.questions.get(item_id)):
        raise HTTPException(404, "This workspace has no such question.")
    for name in (name for name in criteria if name not in (*built_in, *snapshot.criteria)):
        raise InputError(f"This workspace has no criterion called {name[:50]!r}.")
    return pair_id


def _next_unrated(progress: list[bool], after: int = 0) -> int | None:
    """Return the position, from 1, of the next pair that a rater has not finished, wrapping around, or None."""
    places = [*range(after + 1, len(progress) + 1), *range(1, after)]
    return next((place for place in places if not progress[place - 1]), None)
