"""What a build will cost, may cost and did cost. Bills are reckoned at the server."""

import asyncio
import json

import pytest
from aiohttp import web

import mtqa
from mtqa.errors import BudgetError, InputError, StoppedError
from mtqa.schemas.calls import Usage
from mtqa.schemas.prices import LIST_PRICES, dollars
from mtqa.schemas.profile import load_profile
from tests.standin.replies import completion
from tests.support.music import captioned_rows, folder_hashes, tone, write_manifest, write_wav
from tests.support.requests import as_long_as_allowed
from tests.support.workspaces import LAB, bill


def counts(summary):
    return [(stage.cached, stage.new, stage.calls) for stage in summary.estimate.stages]


def test_a_dry_run_needs_no_key_or_model_and_counts_every_stage(workspace, server, tmp_path, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    for number in range(6):
        write_wav(tmp_path / "music" / f"{number}.wav", tone(number))
    summary = workspace.build(tmp_path / "music", profile="paper", dry_run=True)

    assert counts(summary) == [(0, 6, 0), (0, 6, 6), (0, 12, 12), (0, 12, 12)]
    assert summary.estimate.cost_usd == pytest.approx(2 * workspace.build(
        tmp_path / "music", profile="paper", dry_run=True, batch=True
    ).estimate.cost_usd)  # fmt: skip
    assert (server.counts, server.listings) == ({}, 0)
    status = mtqa.status(workspace.root)
    assert (status.settings, status.latest, workspace.sql("FROM partners")) == (None, None, [])
    assert not workspace.dataset.exists()


@pytest.mark.slow
def test_after_a_trial_a_dry_run_foretells_the_calls_and_the_bill(workspace, server, lab):
    lab.build(workspace, limit=5)
    server.take_counts(), server.billed.clear()
    printed = workspace.cli("build", *lab.arguments, "--dry-run")
    estimate = lab.build(workspace, dry_run=True).estimate
    assert (printed.exit_code, server.counts) == (0, {})
    assert f"{estimate.calls} paid calls, about {dollars(estimate.cost_usd)}" in printed.stdout

    lab.build(workspace)
    assert server.take_counts() == {stage.stage: stage.calls for stage in estimate.stages if stage.calls}
    assert estimate.cost_usd == pytest.approx(bill(server.billed), rel=0.05)


@pytest.mark.slow
def test_a_dry_run_sees_what_an_edit_reaches_and_changes_nothing(workspace, server, library):
    workspace.build(library, profile="paper")

    def state():
        return mtqa.status(workspace.root).model_dump(exclude={"runs"}), folder_hashes(workspace.dataset)

    before = state()
    assert "no paid call" in workspace.cli("build", "--dry-run").stdout

    more = write_manifest(library.with_name("more.csv"), captioned_rows(library.parent, range(7)))
    assert counts(workspace.build(more, dry_run=True))[1:] == [(6, 1, 1), (12, 2, 2), (12, 2, 2)]
    (workspace.root / "prompts" / "judge.md").write_text("Judge.")
    assert counts(workspace.build(dry_run=True, concurrency=3))[1:] == [(6, 0, 0), (12, 0, 0), (0, 12, 12)]
    assert state() == before


@pytest.mark.slow
def test_an_unknown_price_is_never_0_and_refuses_a_budget(workspace, server, lab, monkeypatch, tmp_path):
    monkeypatch.delitem(LIST_PRICES, "gpt-6.1-terra")
    assert "cost is unknown" in workspace.cli("build", *lab.arguments, "--dry-run").stdout
    with pytest.raises(InputError, match=r"price of gpt-6\.1-terra is unknown"):
        lab.build(workspace, budget=100)
    assert not server.counts

    assert lab.build(workspace).cost_usd is None
    assert "Spent over all runs: unknown" in workspace.cli("status").stdout

    (own := tmp_path / "own.toml").write_text(
        f'{LAB}[prices]\n"gpt-6.1-terra" = {{ input = 1, cached_input = 0.05, output = 5 }}'
    )
    workspace.build(profile=own, budget=0)
    assert mtqa.status(workspace.root).cost_usd == pytest.approx(bill(server.billed))


def test_a_budget_holds_with_calls_in_flight_and_the_longest_replies(workspace, server, lab):
    server.script, server.latency = as_long_as_allowed, 0.05
    result = workspace.cli("build", *lab.arguments, "--budget", 1, "--concurrency", 64)

    assert result.exit_code == 1
    assert "budget of $1.00 is reached" in result.output
    assert 0.9 < bill(server.billed) <= 1
    assert server.most_in_flight > 1
    assert mtqa.status(workspace.root).latest.state == "capped"

    server.script = None
    with pytest.raises(BudgetError):
        workspace.build()  # a bare resume does not lift the cap
    summary = workspace.build(budget=1)
    assert sum(server.counts.values()) == 100
    assert folder_hashes(workspace.dataset) == lab.hashes
    status = json.loads(workspace.cli("status", "--json").stdout)
    assert summary.cost_usd < status["cost_usd"] == pytest.approx(bill(server.billed))
    assert sum(model["reasoning_tokens"] for model in status["usage"]) == 16 * 100
    assert sum(model["cached_tokens"] for model in status["usage"]) == 1024 * 100


def test_a_budget_that_is_enough_is_not_used_up_by_what_is_held_for_calls(workspace, lab):
    assert lab.build(workspace, budget=bill(lab.billed) + 0.06).calls == 100


@pytest.mark.parametrize("fault", ["dropped", "uncounted"])
def test_a_call_of_unknown_cost_counts_against_a_budget_in_full(workspace, server, lab, fault):
    def script(call):
        if fault == "dropped":
            call.request.transport.abort()
        return web.json_response({"choices": completion(call.body, call.reply)["choices"]})

    server.script = script
    with pytest.raises(BudgetError, match="whose cost is unknown"):
        lab.build(workspace, budget=0.3, concurrency=1)
    with pytest.raises(BudgetError):
        workspace.build()
    assert server.counts == {"track_qa": 3}  # each can cost 8,192 tokens at $10 a million, and its input
    status = mtqa.status(workspace.root)
    assert (status.usage[0].lost_calls, status.cost_usd) == ((3, 0) if fault == "dropped" else (0, None))


def test_a_bare_resume_keeps_to_what_an_interrupted_build_left_of_its_budget(workspace, server, lab):
    def credit_runs_out(call):
        return call.fails(429, "insufficient_quota") if len(server.billed) == 5 else as_long_as_allowed(call)

    server.script = credit_runs_out
    with pytest.raises(StoppedError, match="quota"):
        lab.build(workspace, budget=1, concurrency=1)
    server.script = as_long_as_allowed
    with pytest.raises(BudgetError):
        workspace.build()
    assert 0.9 < bill(server.billed) <= 1


def test_status_shows_the_spending_of_a_build_that_is_running(workspace, server, lab):
    seen = []

    async def script(call):
        while call.stage == "compare" and not seen:
            status = mtqa.status(workspace.root)
            seen.extend([status] * any(s.stage == "track_qa" and s.done == 20 for s in status.building.stages))
            await asyncio.sleep(0.02)

    server.script = script
    lab.build(workspace)
    assert seen[0].cost_usd == seen[0].building.cost_usd == pytest.approx(bill(server.billed[:20]))


def test_audio_and_cached_tokens_have_their_own_prices():
    usage = Usage(input_tokens=3_000_000, audio_tokens=1_000_000, cached_tokens=1_000_000, output_tokens=1_000_000)
    assert LIST_PRICES["gpt-audio-1.5"].of(usage) == 32 + 2.5 + 2.5 + 10
    assert LIST_PRICES["gpt-5.1"].of(usage, is_batch=True) == (1.25 + 0.125 + 1.25 + 10) / 2


def test_a_profile_overrides_a_price_and_another_tier_of_service_has_none(profile):
    own = load_profile(
        str(profile('[judge.parameters]\nservice_tier = "priority"\n[prices."gpt-5.1"]\ninput = 0\noutput = 0'))
    )
    assert (own.price("gpt-5.1").of(Usage()), own.price("gpt-6.1-terra")) == (0, None)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[prices.gpt-5.1]\ninput = 1\noutput = 1", 'in quotes, as in "gpt-5.1"'),
        ("[prices.own]\ninput = 1", "output is missing"),
        ("[prices.own]\ninput = -1\noutput = nan", "input must be at least 0, but it is -1"),
    ],
)
def test_a_bad_price_is_named(profile, text, cause):
    with pytest.raises(InputError, match=cause):
        load_profile(str(profile(text)))


@pytest.mark.parametrize("budget", ["-1", "nan", "inf"])
def test_a_budget_that_caps_nothing_is_refused(workspace, library, budget):
    result = workspace.cli("build", library, f"--budget={budget}")
    assert (result.exit_code, "budget" in result.output) == (2, True)


@pytest.mark.parametrize(
    ("usd", "shown"), [(None, "unknown"), (0, "$0.00"), (1e-9, "$0.000001"), (0.0123, "$0.0123"), (1234.5, "$1,234.50")]
)
def test_no_cost_is_shown_as_nothing(usd, shown):
    assert dollars(usd) == shown
