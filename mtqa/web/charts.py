"""This module computes the bar charts of the audit page's overview and leaderboard."""

from dataclasses import dataclass

from mtqa.schemas.scores import Leaderboard
from mtqa.store.runs import StoredRun
from mtqa.web.index import score_column
from mtqa.web.search import IS_WRITTEN, Filters


@dataclass(frozen=True)
class Bar:
    """This is one bar of a chart on the overview page. It links to the list of pairs that match `filters`."""

    label: str
    count: int
    of: int
    filters: Filters | None = None
    is_loss: bool = False

    @property
    def share(self) -> float:
        return self.count / self.of if self.of else 0


def funnel(run: StoredRun) -> list[Bar]:
    """Return one bar each for the number of pairs that were made, got questions, were judged and were kept."""
    [(pairs, written, judged, kept)] = run.connection.execute(
        f"SELECT count(*), count(*) FILTER ({IS_WRITTEN}), count(*) FILTER (is_judged), "
        "count(*) FILTER (outcome = 'kept') FROM page.pairs JOIN page.decisions USING (pair_id)"
    ).fetchall()
    spec = run.profile.question_spec
    return [
        Bar("Paired" if spec.tracks == 2 else "Grouped", pairs, pairs, Filters()),
        Bar("Questions written", written, pairs, Filters(only="written")),
        Bar("Judged", judged, pairs),
        Bar("Kept", kept, pairs, Filters(outcome="kept")),
    ]


def scores(run: StoredRun) -> dict[str, list[Bar]]:
    """Count the questions that got each score from the judge, for each criterion and for difficulty."""
    charts = {}
    for scale in run.profile.question_spec.scales:
        sql = f"SELECT {score_column(scale)} AS score, count(*) FROM page.items WHERE score IS NOT NULL GROUP BY 1"
        counts = dict(run.connection.execute(sql).fetchall())
        charts[scale] = [
            Bar(
                str(score),
                counts.get(score, 0),
                sum(counts.values()),
                Filters.model_validate({"criterion": scale, "score": str(score)}),
                is_loss=score < dict(run.profile.thresholds).get(scale, 0),
            )
            for score in range(5, 0, -1)
        ]
    return charts


def reasons(run: StoredRun) -> list[Bar]:
    """Count the pairs that were not kept, by the reason, such as low correctness."""
    found = run.connection.execute(
        "SELECT rule, outcome, count(*), sum(count(*)) OVER () FROM page.decisions "
        "WHERE outcome IN ('rejected', 'failed') GROUP BY 1, 2 ORDER BY 3 DESC, 1"
    ).fetchall()
    return [Bar(r.replace("_", " "), n, of, Filters(rule=r, outcome=outcome), True) for r, outcome, n, of in found]


def retention(run: StoredRun, by: str) -> list[Bar]:
    """Count how many of the pairs were kept for each genre, or for each attribute such as tempo, as `by` says.

    A pair counts under the genres of all its tracks, and the attributes of all its questions.
    """
    source = {
        "genre": "SELECT pair_id, genre AS label FROM page.members",
        "attribute": "SELECT pair_id, unnest(attributes) AS label FROM page.items",
    }[by]
    found = run.connection.execute(
        f"SELECT label, count_if(outcome = 'kept'), count(*) FROM (SELECT DISTINCT * FROM ({source})) "
        "JOIN page.decisions USING (pair_id) WHERE outcome != 'undecided' GROUP BY 1 ORDER BY 3 DESC, 1"
    ).fetchall()
    return [
        Bar(label.replace("_", " "), kept, pairs, Filters.model_validate({by: label})) for label, kept, pairs in found
    ]


@dataclass(frozen=True)
class Standing:
    """This is one model's bar for one metric on the leaderboard. Its numbers are percentages of the metric's range."""

    label: str
    is_baseline: bool
    text: str
    interval: str
    value: float
    low: float
    high: float
    chance: float | None


def standings(board: Leaderboard) -> dict[str, list[Standing]]:
    charts: dict[str, list[Standing]] = {}
    for metric in (name for name in board.metrics if name not in ("closed", "rouge1", "rouge2")):
        form = board.form(metric)
        charts[form.heading] = [
            Standing(
                score.name,
                score.path == "baseline",
                *figure.spelt(metric),
                form.percent(figure.value),
                form.percent(figure.low),
                form.percent(figure.high),
                form.chance and form.percent(form.chance),
            )
            for score in board.scores
            if (figure := score.figures.get(metric))
        ]
    return charts
