"""This module computes totals, such as decisions, tokens and costs, over one run or all runs."""

from dataclasses import dataclass, fields
from typing import Any, get_args

from mtqa.schemas.alignment import Judge
from mtqa.schemas.calls import PERHAPS_BILLED, TOKEN_COUNTS, Template, Usage
from mtqa.schemas.prices import cost_of, total
from mtqa.schemas.profile import Profile
from mtqa.schemas.questions import Comparison, Outcome
from mtqa.schemas.summary import ModelUsage, RunRow, StageCount, usage_by_model
from mtqa.store import reviews, spending_mark
from mtqa.store.database import Connection
from mtqa.store.runs import WRITTEN, StoredRun, all_runs

LATEST_CALLS = 2_000
USAGE_COLUMNS = ", ".join(field.name for field in fields(Usage))


@dataclass(frozen=True)
class Decided:
    """This counts the pairs or items that a run kept, rejected or failed on, after people's overrides."""

    outcomes: dict[str, int]
    rules: dict[str, int]  # how many pairs each rule did not keep, commonest first
    overridden: dict[str, int]  # by outcome
    first_kept: str | None


def decided(run: StoredRun) -> Decided:
    """Count a run's decisions by outcome, such as "kept", and by the rule that decided, such as "low_correctness"."""
    rows = run.query(
        "SELECT outcome, rule, count(*), min(pair_id) FROM decisions_of($run) GROUP BY ALL ORDER BY 3 DESC, 2"
    )
    return Decided(
        outcomes={name: sum(n for outcome, _, n, _ in rows if outcome == name) for name in get_args(Outcome)},
        rules={rule: n for outcome, rule, n, _ in rows if outcome != "kept"},
        overridden={outcome: n for outcome, rule, n, _ in rows if rule == "override"},
        first_kept=min((pair_id for outcome, *_, pair_id in rows if outcome == "kept"), default=None),
    )


def kept(run: StoredRun) -> int:
    """Count the pairs, questions or queries that a run keeps, after people's overrides."""
    return decided(run).outcomes["kept"]


def kept_questions(run: StoredRun, kept_pairs: int) -> int:
    """Count the questions of a run's kept pairs: one of each type on each, less those that people dropped."""
    shown = run.some("compare", Comparison, run.makers(WRITTEN))
    rulings = reviews.rulings(run, shown) if shown else {}
    dropped = sum(len(shown[pair_id].dropped) for pair_id, ruling in rulings.items() if ruling.outcome == "kept")
    return kept_pairs * len(run.profile.question_spec.types) - dropped


def kept_by_filter(run: StoredRun) -> int:
    """Count the pairs, questions or queries that the filter kept, ignoring people's overrides."""
    [(count,)] = run.query(
        "SELECT count(*) FILTER ((body ->> 'outcome') = 'kept') FROM run_artifacts JOIN artifacts USING (artifact_id) "
        "WHERE run_id = $run AND stage = 'filter'"
    )
    return int(count)


def flags(run: StoredRun) -> dict[str, list[str]]:
    """Return the names of the faults that the checks found in each pair's questions, leaving out pairs with none."""
    sql = (
        "SELECT subject, list_sort(list_distinct(body ->> '$.questions[*].flags[*].rule')) "
        "FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE run_id = $run AND stage = 'check'"
    )
    return {pair_id: rules for pair_id, rules in run.query(sql) if rules}


def run_rows(connection: Connection) -> list[RunRow]:
    """Return a summary of each run, oldest first."""
    rows = connection.execute(
        "SELECT run_id, started_at, coalesce(pairs, 0), kept, run_id IN (SELECT DISTINCT run_id FROM calls) FROM runs "
        "LEFT JOIN (SELECT run_id, count(*) AS pairs FROM run_artifacts WHERE stage = 'pair' GROUP BY 1) "
        "USING (run_id) LEFT JOIN ("
        "SELECT run_id, sum(if((body ->> 'outcome') = 'kept', pairs, 0)) AS kept FROM artifacts JOIN ("
        "SELECT run_id, artifact_id, count(*) AS pairs FROM run_artifacts WHERE stage = 'filter' GROUP BY ALL"
        ") USING (artifact_id) GROUP BY 1) USING (run_id) ORDER BY run_id"
    ).fetchall()
    return [
        RunRow(
            run_id=run_id,
            started_at=started_at,
            kind=run.kind,
            state="stopped" if run.state == "running" else run.state,
            profile=run.profile.name,
            policy=run.profile.policy,
            thresholds=run.profile.thresholds,
            pairs=pairs,
            kept=kept if run.state in ("finished", "empty") else None,
            cost_usd=cost(run) if has_calls else 0,
            recipe=run.recipe,
        )
        for run, (run_id, started_at, pairs, kept, has_calls) in zip(all_runs(connection, None), rows, strict=True)
    ]


def stages(run: StoredRun, names: tuple[str, ...]) -> list[StageCount]:
    """Count, for each named stage, its calls and the items (such as tracks) that were done, cached or failed."""
    rows = run.query(
        "SELECT stage, count(*), count_if(is_cached), list_sort(list_distinct(list(maker))) "
        "FROM run_artifacts WHERE run_id = $run GROUP BY 1"
    )
    made = {stage: rest for stage, *rest in rows}
    sql = "SELECT stage, count(*) FROM run_notes WHERE run_id = $run AND kind = 'problem' GROUP BY 1"
    failed = dict(run.query(sql))
    calls = dict(run.query("SELECT stage, count(*) FROM calls WHERE run_id = $run AND status != 'error' GROUP BY 1"))
    return [
        StageCount(
            stage=name, makers=makers, done=done, cached=cached, failed=failed.get(name, 0), calls=calls.get(name, 0)
        )
        for name in names
        for done, cached, makers in [made.get(name, (0, 0, []))]
    ]


def prompt_hashes(run: StoredRun) -> dict[tuple[str, str], str]:
    """Return the SHA-256 of each prompt that a run used, by stage and model."""
    rows = run.query(
        "SELECT stage, maker, sha256(body ->> 'instructions') FROM ("
        "SELECT DISTINCT used.stage, maker, template_id FROM run_artifacts used JOIN calls USING (call_id) "
        "WHERE used.run_id = $run) JOIN templates USING (template_id)"
    )
    return {(stage, maker): sha256 for stage, maker, sha256 in rows}


def read_differently(run: StoredRun, stage: str) -> int:
    """Count a stage's cached replies that were parsed to another result than in the last run that used them."""
    [(count,)] = run.query(
        "SELECT count(*) FROM run_artifacts JOIN (SELECT call_id, arg_max(artifact_id, run_id) AS earlier "
        "FROM run_artifacts JOIN runs USING (run_id) WHERE stage = $stage AND run_id < $run AND state != 'planned' "
        "GROUP BY 1) USING (call_id) WHERE run_id = $run AND stage = $stage AND artifact_id != earlier",
        stage=stage,
    )
    return int(count)


def poor_captions(run: StoredRun) -> tuple[int, int, int]:
    """Count the captions that another track has too, that describe only a track's start, and that end early."""
    [counted] = run.query(
        "SELECT count(*) FILTER (copies > 1), count(heard), count(*) FILTER (is_cut_off) FROM ("
        "SELECT count(*) OVER (PARTITION BY md5_number(body ->> 'caption')) AS copies, "
        "body ->> 'heard_seconds' AS heard, (body ->> 'is_cut_off')::BOOLEAN AS is_cut_off "
        "FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE run_id = $run AND stage = 'caption')"
    )
    return tuple(counted)


def checkpoint_commits(run: StoredRun) -> dict[str | None, int]:
    """Count the captions that each commit of a local checkpoint made. None stands for an unknown commit."""
    rows = run.query(
        "SELECT try(response ->> 'commit'), count(*) FROM run_artifacts used JOIN calls USING (call_id) "
        "WHERE used.run_id = $run AND used.stage = 'caption' "
        "AND template_id IN (SELECT template_id FROM templates WHERE provider = 'transformers') GROUP BY 1 ORDER BY 1"
    )
    return dict(rows)


def judge(run: StoredRun, stage: str = "judge") -> Judge | None:
    """Return the model or rule that judged in this stage, with its prompt's hash, or None if it judged nothing."""
    sql = "SELECT maker, call_id FROM run_artifacts WHERE run_id = $run AND stage = $stage LIMIT 1"
    found = run.query(sql, stage=stage)
    if not found:
        return None
    [(maker, call_id)] = found
    sql = (
        "SELECT sha256(body ->> 'instructions'), template_id FROM calls JOIN templates USING (template_id) "
        "WHERE call_id = ?"
    )
    [(prompt, template_id)] = run.connection.execute(sql, [call_id]).fetchall() or [(None, None)]
    return Judge(maker=maker, prompt_sha256=prompt, template_id=template_id)


def usage(connection: Connection, profile: Profile, run_id: int | None = None) -> list[ModelUsage]:
    """Add up the calls, tokens and cost of one run or of all runs, by model.

    `profile` supplies the price for calls whose price was unknown when they were made.
    """
    rows = connection.execute(
        "SELECT provider, model, batch_id IS NOT NULL, is_partial, "
        "is_partial AND cost_usd IS NULL AND coalesce(starts_with(reason, $lost), false), count(*), sum(cost_usd), "
        f"{', '.join(f'sum({name})' for name in TOKEN_COUNTS)} FROM calls JOIN templates USING (template_id) "
        "WHERE (status != 'error' OR starts_with(reason, $lost)) AND coalesce(run_id = $run, true) "
        "GROUP BY 1, 2, 3, 4, 5, cost_usd IS NULL",
        {"lost": PERHAPS_BILLED, "run": run_id},
    ).fetchall()
    parts = []
    for provider, model, is_batch, is_partial, is_lost, calls, cost, *tokens in rows:
        used = Usage(**dict(zip(TOKEN_COUNTS, tokens, strict=True)), is_partial=is_partial)
        if cost is None:
            cost = 0 if is_lost else cost_of(used, profile.price(model), is_batch)
        replies = 0 if is_lost else calls
        counts = {"calls": replies, "batch_calls": replies * is_batch, "lost_calls": calls - replies}
        counts |= {"unknown_calls": replies * (cost is None), **used.tokens}
        parts.append(ModelUsage(provider=provider, model=model, cost_usd=cost, known_usd=cost or 0, **counts))
    return usage_by_model(parts)


def latest_usages(connection: Connection, provider: str, model: str) -> list[tuple[Usage, int | None, bool]]:
    """Return the usage and token limit of each recent call to a model, and whether it was in a batch job."""
    rows = connection.execute(
        f"SELECT token_cap, batch_id IS NOT NULL, {USAGE_COLUMNS} FROM calls JOIN templates USING (template_id) "
        "WHERE provider = ? AND model = ? ORDER BY call_id DESC LIMIT ?",
        [provider, model, LATEST_CALLS],
    ).fetchall()
    return [(Usage(*counted), cap, is_batch) for cap, is_batch, *counted in rows]


def cost(run: StoredRun) -> float | None:
    """Return what a run cost in dollars, or None if any part of that is unknown."""
    return total(part.cost_usd for part in usage(run.connection, run.profile, run.run_id))


def budget_used(run: StoredRun) -> float:
    """Return the dollars that count against a run's budget.

    A call of unknown cost counts as its maximum, and so does one that was in flight when the run was killed.
    """
    [(usd,)] = run.query(
        "SELECT greatest(coalesce(sum(coalesce(cost_usd, most_usd)), 0), "
        "(SELECT max(try_cast(message AS DOUBLE)) FROM run_notes WHERE run_id = $run AND kind = $kind)) "
        "FROM calls WHERE run_id = $run",
        kind=spending_mark.NOTE,
    )
    return float(usd)


def has_paid(run: StoredRun) -> bool:
    """Return whether a run has made any call or submitted any batch job."""
    return bool(run.query("SELECT 1 FROM calls WHERE run_id = $run UNION SELECT 1 FROM batches WHERE run_id = $run"))


@dataclass(frozen=True)
class CallStatistics:
    """This holds the average size in tokens of a stage's earlier calls, from which a dry run estimates a cost."""

    calls: int
    calls_per_item: float
    characters: float  # in a call's messages, without the template
    tokens_per_character: float  # for text, including the template
    cached_share: float  # the share of text tokens that were read from the server's cache
    output_tokens: float
    written_share: float = 0  # the share of text tokens that were written to the server's cache
    other_run: int | None = None  # the latest call's run, if the calls asked for replies of another schema


def call_statistics(connection: Connection, stage: str, template: Template) -> CallStatistics | None:
    """Return averages over a stage's latest calls to a model, for estimating costs, or None if there are none.

    A call counts if it has full token counts and the same parameters, such as reasoning effort, whatever its prompt.
    Calls with another response schema, as for other types of question, count only if there is none with this one.
    """
    *own, _ = _call_averages(connection, stage, template, ("parameters", "response_schema"))
    row = own if own[0] else _call_averages(connection, stage, template, ("parameters",))
    return CallStatistics(*row) if row[0] else None


def _call_averages(connection: Connection, stage: str, template: Template, same: tuple[str, ...]) -> tuple[Any, ...]:
    """Return the fields of CallStatistics, over the calls whose templates have this one's `same` fields."""
    conditions = " ".join(f"AND (body ->> '{name}') IS NOT DISTINCT FROM ($body ->> '{name}')" for name in same)
    [row] = connection.execute(
        "SELECT count(*), count(*) / count(DISTINCT key), avg(own), sum(text) / sum(own + fixed), "
        "sum(cached_tokens) / sum(text), avg(output_tokens), sum(cache_write_tokens) / sum(text), max(run_id) FROM ("
        "SELECT key, run_id, length(messages) AS own, fixed, input_tokens - audio_tokens AS text, cached_tokens, "
        "cache_write_tokens, output_tokens "
        "FROM calls JOIN (SELECT template_id, length(body) AS fixed FROM templates "
        f"WHERE provider = $provider AND model = $model {conditions}) USING (template_id) "
        f"WHERE stage = $stage AND input_tokens > audio_tokens AND NOT is_partial "
        f"ORDER BY call_id DESC LIMIT {LATEST_CALLS})",
        {"provider": template.provider, "model": template.model, "body": template.model_dump_json(), "stage": stage},
    ).fetchall()
    return tuple(row)
