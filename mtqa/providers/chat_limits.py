"""This module reads a server's rate limits from the headers of its responses."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from mtqa.schemas.calls import Quota, Quotas

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
_PART = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h|$)")


def quotas(headers: Mapping[str, str]) -> Quotas:
    """Return the rate limits that the headers give completely and plausibly. Some servers send -1 for no limit."""
    found = {}
    for unit in ("requests", "tokens"):
        if (limit := headers.get(f"x-ratelimit-limit-{unit}")) is not None:
            with suppress(KeyError, ValueError):
                remaining, reset = headers[f"x-ratelimit-remaining-{unit}"], headers[f"x-ratelimit-reset-{unit}"]
                quota = Quota(float(limit), float(remaining), _seconds(reset))
                if 0 <= quota.remaining <= quota.limit and 0 < quota.limit < math.inf:
                    found[unit] = quota
    return found


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the server asks us to wait, if it says."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None


def _seconds(duration: str) -> float:
    """Parse a duration such as "6m0s", "20ms" or "7.5". A date or Unix time is refused, since the clocks may differ."""
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in _PART.findall(duration))
    if not duration or _PART.sub("", duration) or seconds > 31 * 24 * 3600:
        raise ValueError(duration)
    return seconds
