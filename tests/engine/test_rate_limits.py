"""Rate limits: every kind under a simulated clock, and a real server's through a build."""

import heapq
import random
import time

import pytest

from mtqa.engine.rate_limit import RateLimit
from mtqa.errors import StoppedError
from mtqa.providers.chat_limits import quotas, retry_after
from mtqa.schemas.calls import Quota
from tests.standin.limits import Bucket, Seats, Sliding, Window
from tests.standin.replies import fingerprint
from tests.support.music import folder_hashes

pytestmark = pytest.mark.slow

ROUND_TRIP, TOKENS, OUR_TOKENS = 0.1, 2_500, 10_700  # we count the reply's cap, and this server does not


def simulate(limit, latency, minutes=20):
    """Endless work for 64 workers. Returns the calls that the server took, and those that it turned away."""
    rate_limit, chance, ends, now, taken, refused, serving = RateLimit(64), random.Random(0), [], 0.0, 0, 0, 0
    while now < 60 * minutes:
        if (wait := rate_limit.wait(OUR_TOKENS, now)) < 1e-9:
            turn, (is_refused, headers) = rate_limit.start(OUR_TOKENS, now), limit.ask(now, TOKENS, serving)
            taken, refused, serving = taken + (not is_refused), refused + is_refused, serving + (not is_refused)
            seconds = ROUND_TRIP + (0 if is_refused else latency * chance.uniform(0.5, 1.5))
            heapq.heappush(ends, (now + seconds, turn.number, turn, is_refused, headers))
        elif not ends or now + wait < ends[0][0]:
            now += wait
        else:
            now, _, turn, is_refused, headers = heapq.heappop(ends)
            serving -= not is_refused
            rate_limit.refused(turn, retry_after(headers), now) if is_refused else rate_limit.replied(turn)
            rate_limit.end(turn, quotas(headers), now)
    return taken, refused


@pytest.mark.parametrize("latency", [0.5, 8])
@pytest.mark.parametrize("tells", ["headers", "retry-after", "nothing"])
@pytest.mark.parametrize("kind", [Bucket, Window, Sliding])
def test_a_cap_per_minute_is_used_without_a_storm(kind, tells, latency):
    taken, refused = simulate(kind(200, tells=tells), latency)
    assert taken > (0.8 if tells == "nothing" else 0.9) * 200 * 20
    assert refused < (0.02 if tells == "headers" else 0.25) * taken


@pytest.mark.parametrize("kind", [Bucket, Window])
def test_a_cap_on_tokens_is_used_though_our_count_is_too_high(kind):
    taken, refused = simulate(kind(100 * TOKENS, unit="tokens"), latency=4)
    assert taken > 0.95 * 100 * 20
    assert refused < 0.02 * taken


@pytest.mark.parametrize("tells", ["retry-after", "nothing"])
@pytest.mark.parametrize("seats", [1, 8, 50])
def test_a_cap_on_calls_at_once_is_found_and_kept_full(seats, tells):
    taken, refused = simulate(Seats(seats, tells=tells), latency=2, minutes=10)
    assert taken > 0.9 * seats * 600 / (2 + ROUND_TRIP)
    assert refused < 64 + 0.05 * taken  # the first calls all go out before any 429 is back


@pytest.mark.parametrize(
    ("reset", "seconds"),
    [("6m0s", 360), ("20ms", 0.02), ("1h2m3.5s", 3723.5), ("7", 7), ("1798000000", None), ("soon", None)],
)
def test_the_headers_are_read_or_ignored(reset, seconds):
    headers = {"x-ratelimit-limit-tokens": "9", "x-ratelimit-remaining-tokens": "4", "x-ratelimit-reset-tokens": reset}
    headers |= {name.replace("tokens", "requests"): "-1" for name in headers}
    assert quotas(headers) == ({"tokens": Quota(9, 4, seconds)} if seconds else {})


@pytest.mark.parametrize(
    "limit",
    [Bucket(10, 0.25), Window(20, 0.5, tells="nothing"), Seats(3, tells="nothing")],
    ids=lambda limit: type(limit).__name__,
)
def test_a_capped_server_loses_no_item(workspace, server, lab, limit, monkeypatch):
    monkeypatch.setattr("mtqa.engine.rate_limit.FIRST_PAUSE_SECONDS", 0.05)
    server.limit, server.latency = limit.at_server, 0.03
    lab.build(workspace, concurrency=64)

    assert sum(server.counts.values()) == 100
    assert server.turned_away < 50
    assert folder_hashes(workspace.dataset) == lab.hashes


def test_a_call_is_not_sent_again_before_retry_after(workspace, server, lab):
    arrivals = {}

    def script(call):
        arrivals.setdefault(fingerprint(call.body), []).append(time.monotonic())
        if call.number == 1:
            return call.fails(429, "rate_limit_exceeded", headers={"Retry-After": "1"})
        return None

    server.script = script
    lab.build(workspace, concurrency=1)
    first, second = next(iter(arrivals.values()))
    assert second - first >= 1


@pytest.mark.parametrize(
    ("options", "cause", "most_calls"),
    [
        ({"headers": {"Retry-After": "7200"}}, "no call for the next 120 minutes", 4),
        ({"message": "Request too large for gpt-5.1 on tokens per min"}, "lower max_completion_tokens", 4),
        ({}, "items in a row got no reply", 60),
    ],
)
def test_a_limit_that_no_wait_mends_stops_the_run(workspace, server, lab, monkeypatch, options, cause, most_calls):
    monkeypatch.setattr("mtqa.engine.rate_limit.BLOCKED_SECONDS", 0.1)
    monkeypatch.setattr("mtqa.engine.rate_limit.MAX_PAUSE_SECONDS", 0.02)
    monkeypatch.setattr("mtqa.engine.rate_limit.PROBE_SECONDS", 0.02)
    server.script = lambda call: call.fails(429, "rate_limit_exceeded", **options)
    with pytest.raises(StoppedError, match=cause):
        lab.build(workspace, concurrency=4)
    assert server.counts["track_qa"] <= most_calls
    assert workspace.sql("FROM decisions") == []


@pytest.mark.parametrize(
    ("status", "code", "cause"), [(401, "invalid_api_key", "was refused"), (404, "model_not_found", "model")]
)
def test_a_key_or_model_that_goes_in_mid_run_stops_it_with_one_message(workspace, server, lab, status, code, cause):
    server.script = lambda call: call.fails(status, code) if server.counts["compare"] > 10 else None
    result = workspace.cli("build", *lab.arguments, "--concurrency", 4)

    assert (result.exit_code, result.output.count(f"HTTP {status}")) == (1, 1)
    assert cause in result.output.partition("Stopped:")[2]
    assert server.counts["compare"] <= 10 + 2 * 4
    assert workspace.sql("FROM run_notes WHERE kind != 'inputs'") == []
