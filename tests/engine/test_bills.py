"""The bill and the budget on servers that count in their own ways. The true bill is kept by the stand-in."""

import random
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from aiohttp import web
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mtqa
from mtqa.engine.call_cache import Request
from mtqa.errors import BudgetError
from mtqa.providers.chat import ChatModel
from mtqa.replies.completions import reply_text
from mtqa.replies.usage import read_usage
from mtqa.schemas.models import TextModel
from mtqa.schemas.options import RunOptions
from mtqa.schemas.predictions import Said
from mtqa.schemas.prices import LIST_PRICES, Price, cost_of
from mtqa.session.workspace import open_workspace
from mtqa.store.workspace import Workspace
from tests.standin.replies import completion
from tests.support.workspaces import LAB, Place, bill

PRICE = Price(input=4, cached_input=0.4, cache_write=5, output=10)
CAP = 2_000


class Spent:
    """What one call really used. `said` and `thought` are output; `cached` and `written` are among the `prompt`."""

    def __init__(self, prompt, cached, written, said, thought):
        self.prompt, self.cached, self.written, self.said, self.thought = prompt, cached, written, said, thought
        self.output, self.total = said + thought, prompt + said + thought
        self.usd = ((prompt - cached - written) * 4 + cached * 0.4 + written * 5 + self.output * 10) / 1e6

    def counts(self, completion, reasoning=None, total=None, **more):
        usage = {"prompt_tokens": self.prompt, "completion_tokens": completion, "total_tokens": total, **more}
        usage["prompt_tokens_details"] = {"cached_tokens": self.cached, "cache_write_tokens": self.written}
        return usage | {"completion_tokens_details": reasoning and {"reasoning_tokens": reasoning}}


WHOLE = {
    "thinking within the completion": lambda s: s.counts(s.output, s.thought, s.total),
    "thinking only in the total": lambda s: s.counts(s.said, None, s.total),
    "thinking beside the completion": lambda s: s.counts(s.said, s.thought, s.total),
    "no count of the completion": lambda s: s.counts(None, None, s.total),
    "a stated cost alone": lambda s: {"cost": s.usd},
    "a cost in ticks": lambda s: s.counts(s.said, cost_in_usd_ticks=round(s.usd * 1e10)),
    "the user's own key": lambda s: {"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": s.usd}},
    "a proxy's cost of 0": lambda s: s.counts(s.output, s.thought, s.total, cost=0),
    "Anthropic's names": lambda s: {
        "input_tokens": s.prompt - s.cached - s.written,
        "cache_read_input_tokens": s.cached,
        "cache_creation_input_tokens": s.written,
        "output_tokens": s.output,
    },
}
PARTIAL = {
    "thinking beside the completion, and no total": lambda s: s.counts(s.said, s.thought),
    "only the prompt": lambda s: {"prompt_tokens": s.prompt},
    "only the completion": lambda s: {"completion_tokens": s.output},
    "only the total": lambda s: {"total_tokens": s.total},
    "zeros": lambda s: {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0},
    "text and negative numbers": lambda s: {"prompt_tokens": "many", "completion_tokens": -1, "cost": "free"},
    "a list": lambda s: [s.total],
    "nothing": lambda s: None,
}
SHAPES = WHOLE | PARTIAL


def spend(chance, most_input, most_output):
    """Half of all calls use as much as they may."""
    prompt, output = (chance.choice([most, chance.randint(2, most)]) for most in (most_input, most_output))
    written = chance.choice([prompt - 1, chance.randrange(prompt)])
    said = chance.randint(1, output)
    return Spent(prompt, chance.randrange(prompt - written), written, said, output - said)


def ask(root, budget, concurrency, items=40):
    """One stage through the engine and the SDK, as any command runs it."""
    model = ChatModel(TextModel(model="gpt-5.1", price=PRICE, max_completion_tokens=CAP))
    asks = [
        Request(str(n), f"{n} {'x' * 3000}", lambda response: Said(text=reply_text(response))) for n in range(items)
    ]
    with suppress(BudgetError), open_workspace(Workspace(root), "check") as opened:
        context = opened.start_command(RunOptions(budget=budget, concurrency=concurrency, quiet=True))
        with context.stage("answer", items) as running:
            context.ask(running, model, model.template("Answer."), lambda: asks)


def billing(server, choose):
    """Make the server bill what `choose()` gives: what was spent, and its `usage`. Returns each subject's bill."""
    bills = {}

    def script(call):
        spent, usage = choose()
        bills[call.body["messages"][-1]["content"].split()[0]] = spent.usd
        return web.json_response(completion(call.body, "Yes.") | {"usage": usage})

    server.script, server.latency = script, 0.002
    return bills


@settings(max_examples=300)
@given(st.sampled_from(sorted(SHAPES)), st.randoms(use_true_random=False))
def test_a_cost_is_the_bill_or_unknown_and_whole_usage_is_never_unknown(shape, chance):
    spent = spend(chance, 5_000, CAP)
    cost = cost_of(read_usage(SHAPES[shape](spent)), PRICE)
    assert cost == pytest.approx(spent.usd) or (cost is None and shape in PARTIAL)


@pytest.mark.slow
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    shapes=st.lists(st.sampled_from(sorted(SHAPES)), min_size=1, max_size=4),
    budget=st.floats(0.05, 0.6),
    concurrency=st.sampled_from([1, 8, 64]),
    seed=st.integers(),
)
def test_the_bill_never_exceeds_the_budget_and_each_stored_cost_is_true_or_unknown(
    server, shapes, budget, concurrency, seed
):
    chance = random.Random(seed)
    bills = billing(server, lambda: (spent := spend(chance, 3_000, CAP), SHAPES[chance.choice(shapes)](spent)))
    with tempfile.TemporaryDirectory() as folder:
        ask(Path(folder), budget, concurrency)
        stored = Place(Path(folder)).sql("SELECT subject, cost_usd, most_usd FROM calls")

    assert 0 < sum(bills.values()) <= budget
    assert len(stored) == len(bills)
    for subject, cost, share in stored:
        assert share >= bills[subject] if cost is None else cost == pytest.approx(bills[subject])


@pytest.mark.parametrize("overrun", ["thinking that the cap does not bound", "a dearer provider"])
def test_a_server_that_bills_beyond_the_cap_or_the_price_still_keeps_the_budget(workspace, server, overrun):
    def choose():
        if overrun == "a dearer provider":
            spent = Spent(1_000, 0, 0, 1_500, 0)
            spent.usd *= 5
            return spent, spent.counts(spent.said, None, spent.total, cost=spent.usd)
        spent = Spent(1_000, 0, 0, 200, 5 * CAP)
        return spent, WHOLE["thinking only in the total"](spent)

    bills = billing(server, choose)
    ask(workspace.root, budget=1, concurrency=64)
    assert 0.6 < sum(bills.values()) <= 1

    bills.clear()
    ask(workspace.root, budget=0.05, concurrency=64)  # enough by the price and the cap, and not by the stored calls
    assert bills == {}


@pytest.mark.parametrize(
    ("usage", "output", "usd"),
    [
        ({"completion_tokens": 200, "total_tokens": 6200}, 5200, 0.027),
        ({"completion_tokens": 200, "completion_tokens_details": {"reasoning_tokens": 5000}}, 5200, 0.027),
        ({"completion_tokens": 200, "prompt_tokens_details": {"cache_write_tokens": 1000}}, 200, 0.00225),
        ({"completion_tokens": 200, "cost": 0.5}, 200, 0.5),
        ({}, 0, None),
    ],
)
def test_reported_shapes_of_usage_cost_what_the_server_bills(usage, output, usd):
    read = read_usage({"prompt_tokens": 1000} | usage)
    assert (read.output_tokens, cost_of(read, LIST_PRICES["gpt-6.1-terra"])) == (output, usd and pytest.approx(usd))


def test_a_build_on_a_server_that_hides_its_thinking_keeps_its_budget_and_reports_its_bill(workspace, server, lab):
    usage = {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 6200}
    server.script = lambda call: web.json_response(completion(call.body, call.reply) | {"usage": usage})
    assert workspace.cli("build", *lab.arguments, "--budget", 1).exit_code == 1

    # Stages overlap, so the cheaper model of the later stages may have had some of the calls.
    true_usage = usage | {"completion_tokens": 5200, "prompt_tokens_details": {"cached_tokens": 0}}
    usd = bill((model, true_usage, False) for model, _, _ in server.billed)
    assert 0.9 < usd <= 1
    assert mtqa.status(workspace.root).cost_usd == pytest.approx(usd)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("usage", "usd", "more", "batch"),
    [
        ({"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 31_000}, 0.151, "", False),
        ({"completion_tokens": 200, "total_tokens": 31_000}, 0.151, "", False),
        ({"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 31_000}, 0.151 / 2, "", True),
        ({"cost": 0.3}, 0.3, '[prices]\n"gpt-6.1-terra" = { input = 0, output = 0 }', False),
    ],
    ids=["only in a later stage", "without a count of the input", "in a batch", "at a price of 0"],
)
def test_a_build_keeps_its_budget_when_bills_pass_the_cap(workspace, server, lab, tmp_path, usage, usd, more, batch):
    def script(call):
        return (
            web.json_response(completion(call.body, call.reply) | {"usage": usage}) if call.stage == "judge" else None
        )

    server.script, server.latency = script, 0.01
    (own := tmp_path / "own.toml").write_text(LAB + more)
    with pytest.raises(BudgetError, match="judging by the server's bills"):
        lab.build(workspace, profile=own, budget=1, batch=batch)
    calls = sum(call.stage == "judge" for call in server.calls)
    free_model = "gpt-6.1-terra" if more else None
    others = bill(billed for billed in server.billed if billed[0] != free_model and billed[1] != usage)
    assert 0 < calls * usd <= 1 - others


def test_a_price_without_cache_write_takes_a_quarter_more_than_input():
    usage = read_usage({"prompt_tokens": 10**6, "completion_tokens": 1, "cache_creation_input_tokens": 10**6})
    assert Price(input=2, output=0).of(usage) == 2.5
    assert Price(input=2, cache_write=4, output=0).of(usage) == 4
