"""Rate limits of the kinds that servers have. Each can be asked at a server, or under a simulated clock."""

import math
import time
from collections import deque

from tests.standin.replies import input_tokens


class Limit:
    """`size` requests or tokens in `seconds`. `tells` is "headers", "retry-after" or "nothing"."""

    def __init__(self, size, seconds=60, unit="requests", tells="headers"):
        self.size, self.seconds, self.unit, self.tells = size, seconds, unit, tells

    def at_server(self, server, body):
        return self.ask(time.monotonic(), sum(input_tokens(body)), server.in_flight)

    def ask(self, now, tokens, in_flight):
        """Whether the request is refused, and the response's headers."""
        wait, remaining, reset = self.take(now, tokens if self.unit == "tokens" else 1, in_flight)
        headers = {}
        if self.tells == "headers":
            values = {"limit": self.size, "remaining": int(remaining), "reset": f"{math.ceil(reset * 1000)}ms"}
            headers = {f"x-ratelimit-{name}-{self.unit}": str(value) for name, value in values.items()}
        if wait and self.tells != "nothing":
            headers["retry-after"] = str(math.ceil(wait))
        return bool(wait), headers


class Bucket(Limit):
    """Refills steadily, as OpenAI's limits do."""

    used, at = 0, 0

    def take(self, now, cost, _):
        rate = self.size / self.seconds
        self.used, self.at = max(self.used - (now - self.at) * rate, 0), now
        wait = max(self.used + cost - self.size, 0) / rate
        self.used += 0 if wait else cost
        return wait, self.size - self.used, self.used / rate


class Window(Limit):
    """Comes back whole at fixed times."""

    used, ends = 0, -math.inf

    def take(self, now, cost, _):
        if now >= self.ends:
            self.used, self.ends = 0, now + self.seconds
        wait = self.ends - now if self.used + cost > self.size else 0
        self.used += 0 if wait else cost
        return wait, self.size - self.used, self.ends - now


class Sliding(Limit):
    """Counts the requests of the last `seconds`."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.ends = deque()

    def take(self, now, _cost, _):
        while self.ends and self.ends[0] <= now:
            self.ends.popleft()
        is_full = len(self.ends) >= self.size
        if not is_full:
            self.ends.append(now + self.seconds)
        return is_full * (self.ends[0] - now), self.size - len(self.ends), self.ends[0] - now


class Seats(Limit):
    """Takes `size` calls at once."""

    def take(self, _now, _cost, in_flight):
        return float(in_flight >= self.size), 0, 0
