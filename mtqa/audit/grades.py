"""This module exports and imports people's relevance grades as CSV, and compares them with the grader's."""

import re
from pathlib import PurePath

from mtqa.audit.rating_csv import FAULTS_SHOWN, Sheet
from mtqa.engine.keys import text_digest
from mtqa.errors import InputError
from mtqa.formats import spreadsheets
from mtqa.metrics.agreement import exact_agreement, weighted_kappa
from mtqa.schemas.retrieval import MAX_GRADE, GradeAlignment, Grading
from mtqa.schemas.reviews import SYNTHETIC_PREFIX, Imported, person_name
from mtqa.store import items, reviews
from mtqa.store.runs import StoredRun

COLUMNS = ("query_id", "query", "corpus_id", "rater", "grade")
READ_COLUMNS = spreadsheets.Columns((*COLUMNS, "score"), keys=("query_id",), required=("corpus_id",))
SAMPLE, FEW_GRADES = 400, 100  # IncompeBench compared 385
_GRADE = re.compile(r"[0-3]([.,]0*)?")


def write_sheet(run: StoredRun, size: int | None, seed: int | None, rater: str | None) -> tuple[Sheet, list[str]]:
    """Return a sheet with a seeded sample of queries and clips, and those clips' ids. It hides the grader's grades."""
    queries, qrels = items.queries(run), items.qrels(run)
    judged = sorted(
        ((q, c) for q, own in qrels.items() for c in own), key=lambda both: text_digest(f"{seed or 0} {both}")
    )
    given = {
        (g.query_id, g.clip_id): g.grade
        for g in reviews.gradings(run.connection)
        if rater and g.rater.lower() == rater.lower()
    }
    sample = sorted(judged[: size or SAMPLE])
    rows: list[dict[str, str | int]] = [
        {
            "query_id": f"q-{q}",
            "query": queries[q].text,
            "corpus_id": f"{c}.wav",
            "rater": rater or "",
            "grade": given.get((q, c), ""),
        }
        for q, c in sample
    ]
    rated = sum(both in given for both in sample)
    return Sheet(spreadsheets.csv_bytes(COLUMNS, rows), rated, len(rows) - rated, []), [clip for _, clip in sample]


def read_sheet(run: StoredRun, file: str, data: bytes, rater: str | None) -> tuple[list[Grading], Imported]:
    """Return a sheet's new and changed grades, and the counts.

    One bad row refuses the whole file. A row from an earlier dataset is not a bad one.
    """
    queries, clips = (items.earlier_subjects(run.connection, stage) for stage in ("pool", "measure_clip"))
    found: dict[tuple[str, str, str], Grading] = {}
    faults, blank = [], 0
    for line, row in spreadsheets.csv_rows(file, spreadsheets.decoded(file, data), READ_COLUMNS):
        try:
            if isinstance(row, str):
                raise ValueError(row)
            cells = {name: spreadsheets.unguarded(row.get(name, "").strip()) for name in READ_COLUMNS.names}
            query_id, clip_id = (
                cells["query_id"].lower().removeprefix("q-"),
                cells["corpus_id"].lower().removesuffix(".wav"),
            )
            if not (grade := cells["grade"] or cells["score"]):
                blank += 1
                continue
            if query_id not in queries or clip_id not in clips:
                raise ValueError(f"no build has had a {'clip' if query_id in queries else 'query'} with that id")
            if not _GRADE.fullmatch(grade):
                raise ValueError(f"the grade is {grade[:40]!r}; give a whole number from 0 to 3")
            if not (name := cells["rater"] or rater):
                raise ValueError("no rater is named; fill in that column, or give --rater NAME")
            own = Grading(
                query_id=query_id,
                clip_id=clip_id,
                rater=person_name(name),
                grade=int(grade[0]),
                source=PurePath(file).name,
            )
            if found.setdefault(own.place, own).grade != own.grade:
                raise ValueError(f"{own.rater} grades this clip differently on an earlier line; keep one")
        except ValueError as error:
            faults.append(f"\n  {line}: {error}")
    if faults or not found:
        raise InputError(f"{file}: nothing was imported.{''.join(faults[:FAULTS_SHOWN]) or ' No row has a grade.'}")
    stored = {grading.place: grading.grade for grading in reviews.gradings(run.connection)}
    updates = [grading for place, grading in found.items() if stored.get(place) != grading.grade]
    changed = sum(grading.place in stored for grading in updates)
    return updates, Imported(
        new=len(updates) - changed, changed=changed, same=len(found) - len(updates), blank=blank, outdated=[]
    )


def align_grades(run: StoredRun) -> GradeAlignment:
    """Return how far a retrieval run's grades agree with people's."""
    qrels, excluded = items.qrels(run), reviews.excluded_raters(run.connection)
    counted = [
        g
        for g in reviews.gradings(run.connection)
        if g.rater.lower() not in excluded and g.clip_id in qrels.get(g.query_id, {})
    ]
    pairs = [(qrels[grading.query_id][grading.clip_id], grading.grade) for grading in counted]
    cautions = {
        "These figures include synthetic grades, which no person gave.": any(
            g.rater.lower().startswith(SYNTHETIC_PREFIX) for g in counted
        ),
        f"Too few grades to rely on: at least {FEW_GRADES} are needed.": len(pairs) < FEW_GRADES,
        f"Raters who were excluded: {len(excluded)}.": bool(excluded),
    }
    return GradeAlignment(
        run_id=run.run_id,
        grader=", ".join(sorted(set(run.makers("relevance").values()))),
        raters=len({grading.rater.lower() for grading in counted}),
        comparisons=len(pairs),
        exact=exact_agreement(pairs),
        kappa=weighted_kappa((one + 1, another + 1) for one, another in pairs),  # its scale starts at 1
        confusion=[[pairs.count((one, another)) for another in range(MAX_GRADE + 1)] for one in range(MAX_GRADE + 1)],
        cautions=[caution for caution, is_due in cautions.items() if is_due],
    )
