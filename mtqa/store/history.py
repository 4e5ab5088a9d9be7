"""This module reads the stored history of one track or pair: its calls, and its decisions over the runs."""

import json

from mtqa.schemas.calls import PERHAPS_BILLED, Template, Usage
from mtqa.schemas.explanation import Call, Event, Step
from mtqa.schemas.mends import Mend
from mtqa.schemas.prices import cost_of
from mtqa.schemas.questions import Decision
from mtqa.store import cache, mends
from mtqa.store.counts import USAGE_COLUMNS
from mtqa.store.runs import WRITTEN, StoredRun


def step(run: StoredRun, stage: str, subject: str) -> Step | None:
    """Return a stage's calls and any failure for one track or pair, or None if it did not reach the stage."""
    where = "WHERE run_id = $run AND stage = $stage AND subject = $subject"
    made = run.query(f"SELECT maker, key, call_id FROM run_artifacts {where}", stage=stage, subject=subject)
    notes = run.query(f"SELECT message FROM run_notes {where} AND kind = 'problem'", stage=stage, subject=subject)
    if not made and not notes:
        return None
    [(maker, key, call_id)] = made or [(None, _failed_key(run, stage, subject), None)]
    template, calls = _calls(run, key, call_id) if key and (call_id or notes) else (None, [])
    maker = maker or (f"{template.model} at {template.provider}" if template else None)
    return Step(stage=stage, maker=maker, problem=notes[0][0] if notes else None, template=template, calls=calls)


def _failed_key(run: StoredRun, stage: str, subject: str) -> str | None:
    """Return the cache key of a track's or pair's failed request, since a run records keys only for successes.

    It is the key of its last call with the model and prompt that the stage used for others, or with any if none
    succeeded.
    """
    [(key,)] = run.query(
        "SELECT arg_max(key, call_id) FROM calls WHERE run_id <= $run AND stage = $stage AND subject = $subject "
        "AND template_id = coalesce((SELECT template_id FROM calls WHERE call_id = "
        "(SELECT max(call_id) FROM run_artifacts WHERE run_id = $run AND stage = $stage)), template_id)",
        stage=stage,
        subject=subject,
    )
    return str(key) if key else None


def _calls(run: StoredRun, key: str, used_id: int | None) -> tuple[Template | None, list[Call]]:
    listed = run.query("SELECT call_id FROM calls WHERE key = $key AND run_id <= $run ORDER BY 1", key=key)
    sql = (
        "SELECT body, batch_id, struct_pack(call_id, run_id, called_at, status, reason, messages, response, "
        f"input_tokens, output_tokens, cost_usd), {USAGE_COLUMNS} "
        "FROM calls JOIN templates USING (template_id) WHERE call_id = ? LIMIT 1"
    )
    template, calls = None, []
    for (call_id,) in listed:  # A look-up by id lets DuckDB skip most of the file.
        [(body, batch_id, call, *tokens)] = run.connection.execute(sql, [call_id]).fetchall()
        template = Template.model_validate_json(body)
        if call["status"] == "error" and not (call["reason"] or "").startswith(PERHAPS_BILLED):
            call["cost_usd"] = 0
        elif call["cost_usd"] is None:
            call["cost_usd"] = cost_of(Usage(*tokens), run.profile.price(template.model), is_batch=bool(batch_id))
        call["messages"] = json.loads(call["messages"])
        calls.append(Call(**call, is_used=call_id == used_id))
    return template, calls


def decisions(run: StoredRun, pair_id: str) -> list[Event]:
    """Return the filter's decision on a pair from each finished run that decided differently from the one before."""
    rows = run.connection.execute(
        "SELECT run_id, ended_at, CASE WHEN is_trial THEN 'trial' WHEN refiltered_from IS NULL THEN 'build' "
        "WHEN is_mend THEN 'mend' ELSE 'refilter' END, artifact_id FROM run_artifacts JOIN runs USING (run_id) "
        "WHERE stage = 'filter' AND subject = ? AND state = 'finished' "
        "QUALIFY (artifact_id, is_trial) IS DISTINCT FROM lag((artifact_id, is_trial)) OVER (ORDER BY run_id) "
        "ORDER BY run_id",
        [pair_id],
    ).fetchall()
    bodies = cache.bodies(run.connection, [artifact_id for *_, artifact_id in rows])
    return [
        Event(at=at, run_id=run_id, by=kind, outcome=decision.outcome, reason=decision.reason)
        for run_id, at, kind, artifact_id in rows
        for decision in [Decision.model_validate_json(bodies[artifact_id])]
    ]


def mends_until(run: StoredRun, pair_id: str) -> list[Mend]:
    """Return the log of mends on a pair, oldest first. A run from before the dataset's gets those made by its end."""
    later = "SELECT 1 FROM runs WHERE run_id > $run AND recipe = $recipe AND state = 'finished' AND NOT is_trial"
    [(end,)] = run.query(
        f"SELECT if(EXISTS ({later}), ended_at, NULL) FROM runs WHERE run_id = $run", recipe=run.recipe
    )
    return [mend for mend in mends.mend_log(run.connection, pair_id) if not end or mend.made_at <= end]


def outcomes_before_mends(run: StoredRun) -> dict[str, str]:
    """Return the filter's last outcome from before each of a run's mended pairs was mended, by pair id."""
    mended = "SELECT run_id, subject FROM run_artifacts WHERE stage = $written"
    sql = (
        "SELECT subject, arg_max(body ->> 'outcome', run_id) FROM run_artifacts JOIN artifacts USING (artifact_id) "
        f"SEMI JOIN ({mended} AND run_id = $run) USING (subject) ANTI JOIN ({mended}) USING (run_id, subject) "
        "WHERE stage = 'filter' AND run_id < $run GROUP BY subject"
    )
    return dict(run.query(sql, written=WRITTEN))
