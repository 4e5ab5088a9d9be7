"""Totals over a run, or over all of them."""

from typing import get_args

from mtqa.schemas.questions import Outcome
from mtqa.schemas.summary import ModelUsage, StageCount
from mtqa.store.database import Connection
from mtqa.store.runs import StoredRun

_DECISIONS = (
    "(SELECT subject, body ->> 'outcome' AS outcome, body ->> 'rule' AS rule "
    "FROM run_artifacts JOIN artifacts USING (artifact_id) WHERE run_id = $run AND stage = 'filter')"
)


def outcomes(run: StoredRun) -> dict[str, int]:
    return dict.fromkeys(get_args(Outcome), 0) | dict(
        run.query(f"SELECT outcome, count(*) FROM {_DECISIONS} GROUP BY 1")
    )


def rules(run: StoredRun) -> dict[str, int]:
    """The pairs that were not kept, by the rule that decided, commonest first."""
    sql = f"SELECT rule, count(*) FROM {_DECISIONS} WHERE outcome != 'kept' GROUP BY 1 ORDER BY 2 DESC, 1"
    return dict(run.query(sql))


def first_kept(run: StoredRun) -> str | None:
    [(pair_id,)] = run.query(f"SELECT min(subject) FROM {_DECISIONS} WHERE outcome = 'kept'")
    return str(pair_id) if pair_id else None


def stages(run: StoredRun, names: tuple[str, ...]) -> list[StageCount]:
    rows = run.query(
        "SELECT stage, count(*), count_if(is_cached), list_sort(list_distinct(list(maker))) "
        "FROM run_artifacts WHERE run_id = $run GROUP BY 1"
    )
    made = {stage: rest for stage, *rest in rows}
    failed = dict(
        run.query("SELECT stage, count(*) FROM run_notes WHERE run_id = $run AND kind = 'problem' GROUP BY 1")
    )
    calls = dict(run.query("SELECT stage, count(*) FROM calls WHERE run_id = $run AND status != 'error' GROUP BY 1"))
    return [
        StageCount(
            stage=name, makers=makers, done=done, cached=cached, failed=failed.get(name, 0), calls=calls.get(name, 0)
        )
        for name in names
        for done, cached, makers in [made.get(name, (0, 0, []))]
    ]


def prompt_hashes(run: StoredRun) -> dict[tuple[str, str], str]:
    """By stage and maker: the SHA-256 of the instructions that a model was given."""
    rows = run.query(
        "SELECT stage, maker, sha256(body ->> 'instructions') FROM ("
        "SELECT DISTINCT used.stage, maker, template_id FROM run_artifacts used JOIN calls USING (call_id) "
        "WHERE used.run_id = $run) JOIN templates USING (template_id)"
    )
    return {(stage, maker): sha256 for stage, maker, sha256 in rows}


def usage(connection: Connection) -> list[ModelUsage]:
    """Every call that got a reply, in any run."""
    rows = connection.execute(
        "SELECT provider, model, count(*), sum(input_tokens), sum(cached_tokens), sum(output_tokens), "
        "sum(reasoning_tokens) FROM calls JOIN templates USING (template_id) WHERE status != 'error' "
        "GROUP BY ALL ORDER BY ALL"
    ).fetchall()
    return [ModelUsage.model_validate(dict(zip(ModelUsage.model_fields, row, strict=True))) for row in rows]
