"""This module serves the pages for inspecting a benchmark of comparative questions.

Unlike the rating pages, they show the judge's scores and the tracks' names.
"""

import math
from contextlib import nullcontext
from typing import Any

from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.routing import Route

from mtqa.audit.alignment import align
from mtqa.audit.explain import explain
from mtqa.audit.lookup import Found
from mtqa.audit.overrides import why_no_keep
from mtqa.audit.select_run import run_by_number
from mtqa.audit.summary import is_export_behind, summarise
from mtqa.checks.report import quality
from mtqa.commands.export import export_current
from mtqa.evaluation.standings import standings
from mtqa.schemas.predictions import MATCHINGS, Matching
from mtqa.schemas.recipe import MAIN_RECIPE
from mtqa.schemas.summary import runs_table
from mtqa.store import counts, reviews
from mtqa.web import charts, search
from mtqa.web.model_answers import lists_with, model_answers
from mtqa.web.site import Site, parameters, with_body
from mtqa.web.store_copy import Snapshot

RUNS_SHOWN = 20
RUNS_NOTE = "Kept is the filter's own count, without overrides. mtqa diff compares two runs."


class _Query(BaseModel):
    page: int = Field(1, ge=1, le=10**9)
    run: int | None = None
    at: int = Field(1, ge=1, le=10**9)  # the position at which a list of suspects had the pair
    matching: Matching = "fair"


class AuditPages:
    def __init__(self, site: Site) -> None:
        self._site, self._store_copy = site, site.store_copy
        self.routes = [
            Route("/", self.overview),
            Route("/pairs", self.browse),
            Route("/pairs/{pair_id}", self.pair),
            Route("/align", self.alignment),
            Route("/checks", self.checks),
            Route("/leaderboard", self.leaderboard),
            Route("/dataset", with_body(self.publish), methods=["POST"]),
        ]

    def overview(self, _: Request) -> Response:
        if (first := self._store_copy.recipes[0]) != MAIN_RECIPE:
            return RedirectResponse(f"/items/{first}")
        with self._store_copy.snapshot() as snapshot:
            run = snapshot.shown
            return self._page(
                "overview",
                snapshot,
                summary=summarise(run, self._store_copy.workspace),
                to_review=search.count_to_review(run),
                unratable=search.listing(run, search.Filters(only="unratable"), 1).total,
                funnel=charts.funnel(run),
                scores=charts.scores(run),
                reasons=charts.reasons(run),
                genres=charts.retention(run, "genre"),
                attributes=charts.retention(run, "attribute"),
                runs=runs_table(counts.run_rows(snapshot.connection)[::-1][:RUNS_SHOWN], RUNS_NOTE),
            )

    def browse(self, request: Request) -> Response:
        filters, page = parameters(request, search.Filters), parameters(request, _Query).page
        with self._store_copy.snapshot() as snapshot:
            if filters.q:
                snapshot.index_words()
            suspects = snapshot.suspects() if filters.suspect else None
            found = search.listing(snapshot.shown, filters, page)
            if not found.pairs and page > 1:  # overrides have shortened the list
                found, page = search.listing(snapshot.shown, filters, 1), 1
            pages = math.ceil(found.total / search.PAGE_SIZE)
            menus = {"filters": filters, "choices": search.choices(snapshot.shown), "suspects": suspects}
            return self._page("browse", snapshot, found=found, page=page, pages=pages, **menus)

    def pair(self, request: Request) -> Response:
        pair_id, query = request.path_params["pair_id"], parameters(request, _Query)
        filters = parameters(request, search.Filters)
        with self._store_copy.snapshot() as snapshot:
            run = snapshot.shown if query.run is None else run_by_number(snapshot.connection, query.run)
            if filters.q:
                snapshot.index_words()
            sql = "SELECT 1 FROM run_artifacts WHERE run_id = $run AND stage = 'pair' AND subject = $pair"
            if not run.query(sql, pair=pair_id):
                raise HTTPException(404, f"Run {run.run_id} has no {run.profile.question_spec.unit} {pair_id}.")
            found, is_shown = explain(run, Found("pair", pair_id, pair_id)), run.run_id == snapshot.shown.run_id
            accounts = [*found.pair.questions, *found.pair.dropped] if found.pair else []
            answers = model_answers(run, [q for account in accounts for q in (account.question, account.as_written)])
            suspects = snapshot.suspects() if is_shown and (answers or filters.suspect) else None
            return self._page(
                "pair",
                snapshot,
                found=found,
                filters=filters,
                around=search.neighbours(run, filters, pair_id, query.at) if is_shown else None,
                answers=answers,
                last_override=reviews.latest_override(snapshot.connection, pair_id),
                why_no_keep=why_no_keep(run, pair_id),
                lists={item_id: lists_with(suspects, item_id) for item_id in answers} if suspects else {},
            )

    def alignment(self, _: Request) -> Response:
        with self._store_copy.snapshot() as snapshot:
            return self._page("align", snapshot, found=align(snapshot.rated))

    def checks(self, _: Request) -> Response:
        with self._store_copy.snapshot() as snapshot:
            if snapshot.shown.state != "finished":
                raise HTTPException(404, f"Run {snapshot.shown.run_id} did not finish, so it has no dataset to check.")
            found = quality(snapshot.shown, may_store=True)
            return self._page("checks", snapshot, found=found, suspects=snapshot.suspects())

    def leaderboard(self, request: Request) -> Response:
        matching = parameters(request, _Query).matching
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            if matching not in snapshot.leaderboards:
                snapshot.leaderboards[matching] = standings(snapshot.connection, matching)
            boards = snapshot.leaderboards[matching]
            return self._page("leaderboard", snapshot, boards=boards, chart=charts.standings, MATCHINGS=MATCHINGS)

    def publish(self, _request: Request, _body: bytes) -> Response:
        workspace = self._store_copy.workspace
        with self._store_copy.snapshot(needs_pairs=False) as snapshot:
            applies_mends = bool(snapshot.waiting_mends)
        with self._store_copy.changing_the_dataset() if applies_mends else nullcontext():
            export_current(workspace, workspace.export_folder(is_trial=False).resolve())
        return JSONResponse({"message": "The dataset's folder is up to date."})

    def _page(self, name: str, snapshot: Snapshot, **values: Any) -> Response:
        is_behind = snapshot.dataset and is_export_behind(snapshot.connection, self._store_copy.workspace)
        spec = snapshot.shown.profile.question_spec if snapshot.has_pairs else None
        return self._site.page(name, snapshot=snapshot, spec=spec, is_export_behind=is_behind, **values)
