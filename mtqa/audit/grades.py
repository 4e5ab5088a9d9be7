"""This module exports and imports people's relevance grades as CSV, and compares them with the grader's."""

import re
from pathlib import PurePath

from mtqa.audit.rating_csv import Sheet, read_rows
from mtqa.engine.keys import text_digest
from mtqa.errors import InputError
from mtqa.formats import spreadsheets
from mtqa.metrics.agreement import exact_agreement, weighted_kappa
from mtqa.schemas.retrieval import MAX_GRADE, GradeAlignment, Grading
from mtqa.schemas.reviews import SYNTHETIC_PREFIX, Imported, folded, person_name
from mtqa.store import items, reviews
from mtqa.store.runs import StoredRun

COLUMNS = ("query_id", "query", "corpus_id", "rater", "grade")
READ_COLUMNS = spreadsheets.Columns((*COLUMNS, "score"), keys=("query_id",), required=("corpus_id",))
SAMPLE, FEW_GRADES = 400, 100  # IncompeBench compared 385
_GRADE = re.compile(r"[0-3]([.,]0*)?")


def write_sheet(run: StoredRun, size: int | None, seed: int | None, rater: str | None) -> tuple[Sheet, list[str]]:
    """Return a CSV sheet on which people grade a seeded sample of query-clip matches, and the ids of its clips.

    The sheet hides the grades that the build's own grader (a model or a rule) gave.
    """
    queries, qrels = items.queries(run), items.qrels(run)
    judged = [(query_id, clip_id) for query_id, grades in qrels.items() for clip_id in grades]
    sample = sorted(sorted(judged, key=lambda both: text_digest(f"{seed or 0} {both}"))[: size or SAMPLE])
    own = (g for g in reviews.gradings(run.connection) if rater and folded(g.rater) == folded(rater))
    given = {(grading.query_id, grading.clip_id): grading.grade for grading in own}
    cells = ((f"q-{q}", queries[q].text, f"{c}.wav", rater or "", str(given.get((q, c), ""))) for q, c in sample)
    rows = [dict(zip(COLUMNS, row, strict=True)) for row in cells]
    rated = sum(both in given for both in sample)
    return Sheet(spreadsheets.csv_bytes(COLUMNS, rows), rated, len(rows) - rated, []), [clip for _, clip in sample]


def read_sheet(run: StoredRun, file: str, data: bytes, rater: str | None) -> tuple[list[Grading], Imported]:
    """Return a CSV sheet's new and changed grades, and how many of its rows are new, changed, the same or blank.

    One bad row refuses the whole file. A row on a query or clip of an earlier dataset is accepted.
    """
    queries, clips = (items.earlier_subjects(run.connection, stage) for stage in ("pool", "measure_clip"))
    found: dict[tuple[str, str, str], Grading] = {}

    def take(_line: str, cells: dict[str, str]) -> None:
        query_id = cells["query_id"].lower().removeprefix("q-")
        clip_id = cells["corpus_id"].lower().removesuffix(".wav")
        if query_id not in queries or clip_id not in clips:
            raise ValueError(f"no build has had a {'clip' if query_id in queries else 'query'} with that id")
        if not _GRADE.fullmatch(grade := cells["grade"] or cells["score"]):
            raise ValueError(f"the grade is {grade[:40]!r}; give a whole number from 0 to 3")
        if not (name := cells["rater"] or rater):
            raise ValueError("no rater is named; fill in that column, or give --rater NAME")
        source = PurePath(file).name
        own = Grading(query_id=query_id, clip_id=clip_id, rater=person_name(name), grade=int(grade[0]), source=source)
        if found.setdefault(own.place, own).grade != own.grade:
            raise ValueError(f"{own.rater} grades this clip differently on an earlier line; keep one")

    blank = read_rows(file, data, READ_COLUMNS, ("grade", "score"), take)
    if not found:
        raise InputError(f"{file}: nothing was imported. No row has a grade.")
    stored = {grading.place: grading.grade for grading in reviews.gradings(run.connection)}
    updates = [grading for place, grading in found.items() if stored.get(place) != grading.grade]
    changed, same = sum(grading.place in stored for grading in updates), len(found) - len(updates)
    return updates, Imported(new=len(updates) - changed, changed=changed, same=same, blank=blank, outdated=[])


def align_grades(run: StoredRun) -> GradeAlignment:
    """Return how far a retrieval run's grades agree with people's."""
    qrels, excluded = items.qrels(run), reviews.excluded_raters(run.connection)
    included = (grading for grading in reviews.gradings(run.connection) if folded(grading.rater) not in excluded)
    counted = [grading for grading in included if grading.clip_id in qrels.get(grading.query_id, {})]
    raters = {folded(grading.rater) for grading in counted}
    pairs = [(qrels[grading.query_id][grading.clip_id], grading.grade) for grading in counted]
    has_synthetic = any(rater.startswith(SYNTHETIC_PREFIX) for rater in raters)
    cautions = {
        "These figures include synthetic grades, which no person gave.": has_synthetic,
        f"Too few grades to rely on: at least {FEW_GRADES} are needed.": len(pairs) < FEW_GRADES,
        f"Raters who were excluded: {len(excluded)}.": bool(excluded),
    }
    return GradeAlignment(
        run_id=run.run_id,
        grader=", ".join(sorted(set(run.makers("relevance").values()))),
        raters=len(raters),
        comparisons=len(pairs),
        exact=exact_agreement(pairs),
        kappa=weighted_kappa((one + 1, another + 1) for one, another in pairs),  # its scale starts at 1
        confusion=[[pairs.count((one, another)) for another in range(MAX_GRADE + 1)] for one in range(MAX_GRADE + 1)],
        cautions=[caution for caution, is_due in cautions.items() if is_due],
    )
