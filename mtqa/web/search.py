"""This module searches and filters the audit page's list of pairs. Typed text reaches the SQL only as a parameter."""

from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from mtqa.errors import InputError
from mtqa.schemas.checks import EvidenceLevel, flag_rules
from mtqa.schemas.question_spec import DEFAULT_SPEC
from mtqa.store.runs import StoredRun
from mtqa.web import words
from mtqa.web.index import rows, score_column
from mtqa.web.model_answers import ListName

PAGE_SIZE = 30
# Pairs that an ear doubts and the filter kept come first. A person's decision does not move them.
_ORDER = "(NOT is_doubted)::INTEGER || pair_id"
# On one of the models' lists, the strongest cases come first.
_SUSPECT_ORDER = "(SELECT min(place) FROM page.suspects own WHERE list = $suspect AND own.pair_id = pairs.pair_id)"
IS_WRITTEN = "(is_mended OR pair_id IN (SELECT pair_id FROM page.items))"
_ONLY = {
    "written": IS_WRITTEN,
    "mended": "is_mended",
    "lapsed": "is_lapsed",
    "noted": "pair_id IN (SELECT pair_id FROM rater_remarks)",
    "unratable": "pair_id IN (SELECT pair_id FROM rater_remarks WHERE cannot_rate)",
}


class Search(BaseModel):
    """These are the filters that each list of the audit page has."""

    q: str = Field(default="", max_length=500)  # For a list of pairs, `Snapshot.index_words` must have been called.
    outcome: str = ""

    def query(self, **more: str | int) -> str:
        """Return the filters, and any further parameters, as a URL's query string."""
        given = {name: value for name, value in (dict(self) | more).items() if value}
        return f"?{urlencode(given)}" if given else ""


class Filters(Search):
    """These are the filters of the audit page's list of pairs.

    One question of a pair must meet all of the filters on flag, type, attribute, evidence, score and suspect.
    """

    rule: str = ""
    flag: str = ""
    genre: str = ""
    type: str = ""
    attribute: str = ""
    evidence: Literal["", EvidenceLevel] = ""
    criterion: str = ""
    score: Literal["", "1", "2", "3", "4", "5", "under5"] = ""
    suspect: Literal["", ListName] = ""  # `Snapshot.suspects` must have been called
    only: Literal["", "written", "mended", "lapsed", "noted", "unratable"] = ""


@dataclass(frozen=True)
class Listing:
    total: int
    pairs: list[dict[str, Any]]  # each with its tracks, and the questions that match


def listing(run: StoredRun, filters: Filters, page: int) -> Listing:
    """Return one page of the pairs that match the filters."""
    source, parameters = _pairs_sql(run, filters)
    limits = f"LIMIT {PAGE_SIZE} OFFSET {(page - 1) * PAGE_SIZE:d}"
    sql = f"SELECT *, count(*) OVER () AS total FROM {source} ORDER BY {_order(filters)} {limits}"
    pairs = rows(run.connection, sql, parameters)
    condition, parameters = _question_condition(run, filters)
    is_listed, ids = "pair_id IN (SELECT unnest($ids::VARCHAR[]))", {"ids": [pair["pair_id"] for pair in pairs]}
    items = rows(
        run.connection,
        f"FROM page.items WHERE {is_listed} AND {condition} ORDER BY list_position($types, type)",
        parameters | ids | {"types": list(run.profile.question_spec.forms)},
    )
    members = rows(run.connection, f"FROM page.members WHERE {is_listed} ORDER BY place", ids)
    for item in items:
        item["scores"] = {scale: item[scale] for scale in DEFAULT_SPEC.scales} | (item["other_scores"] or {})
    for place, pair in enumerate(pairs, start=(page - 1) * PAGE_SIZE + 1):
        pair["place"] = place
        pair["tracks"] = [member for member in members if member["pair_id"] == pair["pair_id"]]
        pair["questions"] = [item for item in items if item["pair_id"] == pair["pair_id"]]
    return Listing(pairs[0]["total"] if pairs else 0, pairs)


def neighbours(run: StoredRun, filters: Filters, pair_id: str, was_at: int = 1) -> dict[str, Any]:
    """Return the pairs before and after one pair in the filtered list, and that pair's position, or 0.

    A mend takes a pair off a list of suspects. Its neighbours are then those of `was_at`, its old position.
    """
    source, parameters = _pairs_sql(run, filters)
    if filters.suspect:
        listed = run.connection.execute(f"SELECT pair_id FROM {source} ORDER BY {_SUSPECT_ORDER}", parameters)
        ids = [own for (own,) in listed.fetchall()]
        place = ids.index(pair_id) + 1 if pair_id in ids else 0
        before, after = (ids[: place - 1], ids[place:]) if place else (ids[: was_at - 1], ids[was_at - 1 :])
        around = {"previous": before[-1] if before else None, "next": after[0] if after else None}
        places = {"previous_at": len(before), "next_at": len(ids) - len(after) + 1}
        return around | places | {"place": place, "total": len(ids)}
    sql = (
        f"WITH listed AS (SELECT pair_id, {_ORDER} AS rank FROM {source}), "
        f"here AS (SELECT {_ORDER} AS here FROM page.decisions WHERE pair_id = $here) "
        "SELECT arg_max(pair_id, rank) FILTER (rank < here) AS previous, "
        "arg_min(pair_id, rank) FILTER (rank > here) AS next, "
        "count(*) FILTER (rank = here) * count(*) FILTER (rank <= here) AS place, count(*) AS total FROM listed, here"
    )
    return rows(run.connection, sql, parameters | {"here": pair_id})[0] | {"previous_at": 0, "next_at": 0}


def count_to_review(run: StoredRun) -> int:
    """Count the kept pairs that have a doubted question, and that no person has decided on."""
    sql = "SELECT count(*) FROM page.decisions WHERE is_doubted AND overridden_by IS NULL"
    return int(run.connection.execute(sql).fetchall()[0][0])


def choices(run: StoredRun) -> dict[str, list[str]]:
    """Return the values that each filter's menu offers."""
    sources = {
        "outcome": "SELECT outcome FROM page.decisions",
        "rule": "SELECT rule FROM page.decisions WHERE rule IS NOT NULL",
        "flag": "SELECT rule FROM page.flags",
        "genre": "SELECT genre FROM page.tracks",
        "attribute": "SELECT unnest(attributes) FROM page.items",
        "evidence": "SELECT evidence FROM page.items",
    }
    return {
        name: [value for (value,) in run.connection.execute(f"SELECT DISTINCT * FROM ({sql}) ORDER BY 1").fetchall()]
        for name, sql in sources.items()
    }


def _order(filters: Filters) -> str:
    return _SUSPECT_ORDER if filters.suspect else _ORDER


def _pairs_sql(run: StoredRun, filters: Filters) -> tuple[str, dict[str, Any]]:
    """Return the FROM and WHERE clauses that select the matching pairs, and their parameters."""
    on_questions, parameters = _question_condition(run, filters)
    conditions = [
        "true" if on_questions == "true" else f"pair_id IN (SELECT pair_id FROM page.items WHERE {on_questions})"
    ]
    own = {"outcome": "outcome = $outcome", "rule": "rule = $rule"}
    own["genre"] = "pair_id IN (SELECT pair_id FROM page.members WHERE genre = $genre)"
    for name, condition in own.items():
        if value := getattr(filters, name):
            conditions.append(condition)
            parameters[name] = value
    if filters.only:
        conditions.append(_ONLY[filters.only])
    for name, term in words.terms(filters.q).items():
        has_term = words.has_term(name)
        # Most tracks share their folders' names, so only a term that looks like a path is looked for in the paths.
        in_path = f"contains(path, plain(${name}))" if "/" in term or "\\" in term else "false"
        tracks = f"(SELECT track_id FROM page.track_words WHERE {has_term} OR {in_path})"
        flags = f"(pair_id, type) IN (SELECT (pair_id, type) FROM page.flag_words WHERE {has_term})"
        items = f"item_id IN (SELECT item_id FROM page.item_words WHERE {has_term})"
        sources = (
            f"page.members WHERE track_id IN {tracks}",
            f"page.items WHERE ({items} OR {flags}) AND {on_questions}",
            f"rater_remarks WHERE {has_term}",
        )
        conditions.append(f"({' OR '.join([has_term, *(f'pair_id IN (SELECT pair_id FROM {s})' for s in sources)])})")
        parameters[name] = term
    return f"page.pairs JOIN page.decisions USING (pair_id) WHERE {' AND '.join(conditions)}", parameters


def _question_condition(run: StoredRun, filters: Filters) -> tuple[str, dict[str, Any]]:
    conditions, parameters, spec = ["true"], {}, run.profile.question_spec
    for name, known in (("type", tuple(spec.forms)), ("criterion", spec.scales)):
        if (value := getattr(filters, name)) not in ("", *known):
            raise InputError(f"{name} must be one of {', '.join(known)} in run {run.run_id}, not {value[:50]!r}.")
    if filters.type:
        conditions.append("type = $type")
        parameters["type"] = str(filters.type)
    # If both a type and a flag's rule are chosen, the question of that type must be the one that was flagged.
    for name, rule in (
        ("flag", filters.flag),
        ("rule", filters.type and filters.rule in flag_rules() and filters.rule),
    ):
        if rule:
            conditions.append(f"(pair_id, type) IN (SELECT (pair_id, type) FROM page.flags WHERE rule = ${name})")
            parameters[name] = rule
    if filters.attribute:
        conditions.append("list_contains(attributes, $attribute)")
        parameters["attribute"] = filters.attribute
    if filters.evidence:
        conditions.append("evidence = $evidence")
        parameters["evidence"] = filters.evidence
    if filters.suspect:
        conditions.append("item_id IN (SELECT item_id FROM page.suspects WHERE list = $suspect)")
        parameters["suspect"] = filters.suspect
    if filters.score:
        names = [filters.criterion] if filters.criterion else [criterion.name for criterion in spec.criteria]
        column = f"least({', '.join(map(score_column, names))})"
        conditions.append(f"{column} < 5" if filters.score == "under5" else f"{column} = {int(filters.score)}")
    # If both a type and a low-score rule are chosen, the question of that type must be the one that scored low.
    for name, minimum in run.profile.thresholds:
        if filters.type and filters.rule == f"low_{name}":
            conditions.append(f"{score_column(name)} < {minimum:d}")
    return " AND ".join(conditions), parameters
