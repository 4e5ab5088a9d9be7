"""The stand-in, with replies as long as a real model's and a latency that has a long tail.

    python -m benchmarks.wordy MEAN_SECONDS [CAPTIONS_FOLDER]

It prints its URL, and ends when its input closes. A request's reply and latency depend only on the request.
"""

import asyncio
import json
import random
import re
import sys
from pathlib import Path
from typing import Any

from benchmarks.library import CAPTIONS, read_lines
from tests.standin.server import Call, StandIn

SPREAD = 0.7  # the standard deviation of the latency's logarithm
STALLED_SHARE, STALLED_TIMES = 0.001, 25  # This share of the calls takes so many times the mean.
CHARACTERS = {"reasoning": 400, "rationale": 240, "answer": 120}  # the least length of each, if it is free text


def latency(chance: random.Random, mean: float) -> float:
    if chance.random() < STALLED_SHARE:
        return STALLED_TIMES * mean
    return (1 - STALLED_SHARE * STALLED_TIMES) * mean * chance.lognormvariate(-(SPREAD**2) / 2, SPREAD)


class RealTexts:
    """Fills the stand-in's replies with Jamendo-QA's real single-track questions, and with sentences of its answers."""

    def __init__(self, folder: Path) -> None:
        self._notes = [
            {"question": r["question"], "answer": r["answer"]} for r in read_lines(folder / "track_qa.jsonl")
        ]
        # A question that mentions the caption or a title would be refused, and asked for again.
        answers = (note["answer"] for note in self._notes)
        self._sentences = [text for text in answers if not re.search(r"caption|title|tag|artist|name", text, re.I)]

    def fill(self, call: Call, chance: random.Random) -> None:
        if call.stage == "track_qa":
            start = chance.randrange(len(self._notes) - len(call.reply))
            call.reply.update(zip(list(call.reply), self._notes[start:], strict=False))
        elif isinstance(call.reply, dict):
            self._lengthen(call.reply, chance)

    def _lengthen(self, value: dict[str, Any], chance: random.Random) -> None:
        for name, item in value.items():
            if isinstance(item, dict):
                self._lengthen(item, chance)
            elif name in CHARACTERS and len(item) > len("Track A"):
                while len(value[name]) < CHARACTERS[name]:
                    value[name] += f" Track {chance.choice('AB')}: {chance.choice(self._sentences)}"


def main(mean: str, folder: str | Path = CAPTIONS) -> None:
    texts = RealTexts(Path(folder))

    async def script(call: Call) -> None:
        chance = random.Random(json.dumps(call.reply) + call.body["messages"][-1]["content"][-200:])
        await asyncio.sleep(latency(chance, float(mean)))
        texts.fill(call, chance)

    server = StandIn(keeps_calls=False)
    server.script = script
    print(server.url, flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
