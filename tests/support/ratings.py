"""Synthetic ratings for tests. No person gave them, and each rater's name says so."""

import csv

from mtqa.schemas.reviews import SCALES
from mtqa.store import access
from mtqa.store.workspace import Workspace

RATER = "synthetic rater"


def verdicts(place, run=None):
    """The judge's four scores, by pair and question, read without the code under test."""
    rows = place.sql(
        "SELECT subject, unnest(body -> '$.verdicts[*]')::STRUCT(item_id TEXT, correctness INT, "
        "comparative_validity INT, reasoning_quality INT, difficulty INT, rationale TEXT) "
        "FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE stage = 'judge' "
        "AND run_id = coalesce(?, (SELECT run_id FROM current_run)) ORDER BY subject",
        run,
    )
    found = {}
    for pair_id, verdict in rows:
        found.setdefault(pair_id, {})[verdict["item_id"]] = [verdict[scale] for scale in SCALES]
    return found


def is_top(scores_by_item):
    return all(scores[:3] == [5, 5, 5] for scores in scores_by_item.values())


def write_sheet(file, scores_by_item, rater=RATER):
    assert rater.startswith("synthetic")
    with file.open("w", newline="", encoding="utf-8") as out:
        table = csv.writer(out)
        table.writerow(["item_id", "rater", *SCALES])
        table.writerows([item_id, rater, *scores] for item_id, scores in scores_by_item.items())
    return file


def rate(place, scores_by_item, rater=RATER):
    result = place.cli("ratings", "import", write_sheet(place.root.parent / "synthetic.csv", scores_by_item, rater))
    assert result.exit_code == 0, result.output


def rate_as_the_judge(place, run=None, rater=RATER):
    rate(place, {i: scores for three in verdicts(place, run).values() for i, scores in three.items()}, rater)


def read_sheet(file):
    with file.open(newline="", encoding="utf-8-sig") as text:
        return list(csv.DictReader(text))


def rewrite_sheet(file, rows, encoding="utf-8", **dialect):
    with file.open("w", newline="", encoding=encoding, errors="replace") as out:
        table = csv.DictWriter(out, list(rows[0]), **dialect)
        table.writeheader()
        table.writerows(rows)
    return file


def entered(place):
    """Each rater's scores and note on each question, even while a page is open. A missing score is "-"."""
    with access.reading(Workspace(place.root)) as store:
        unfinished = ", ".join(f"coalesce(scores ->> '{name}', '-')" for name in SCALES)
        rows = store.execute(
            f"SELECT rater, item_id, concat({', '.join(SCALES)}), note FROM ratings "
            f"UNION ALL SELECT rater, item_id, if(cannot_rate, 'cannot', concat({unfinished})), note FROM drafts"
        ).fetchall()
    return {(rater, item_id): f"{scores} {note}".strip() for rater, item_id, scores, note in rows}
