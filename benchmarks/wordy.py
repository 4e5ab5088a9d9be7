"""The stand-in, with replies as long as a real model's. It prints its URL, and ends when its input closes."""

import random
import sys
from typing import Any

from tests.standin.server import Call, StandIn

WORDS = (
    "warm", "bright", "driving", "sparse", "layered", "syncopated", "bass", "drums", "synth", "guitar", "piano",
    "strings", "vocal", "chorus", "verse", "groove", "tempo", "major", "minor", "reverb", "stereo", "mellow", "tense",
    "melody", "riff", "swelling", "crisp", "arrangement", "≈", "B♭",
)  # fmt: skip
CHARACTERS = {"question": 20, "answer": 70, "reasoning": 320, "rationale": 220}  # added to each


def prose(chance: random.Random, characters: int) -> str:
    return " ".join(chance.choices(WORDS, k=characters // 7))


def lengthen(call: Call) -> None:
    chance = random.Random(str(call.reply))

    def visit(value: dict[str, Any]) -> None:
        for name, item in value.items():
            if isinstance(item, dict):
                visit(item)
            elif name in CHARACTERS and len(item) > len("Track A"):
                value[name] = f"{item} {prose(chance, CHARACTERS[name])}"

    visit(call.reply)


if __name__ == "__main__":
    server = StandIn(latency=float(sys.argv[1]), keeps_calls=False)
    server.script = lengthen
    print(server.url, flush=True)
    sys.stdin.read()
