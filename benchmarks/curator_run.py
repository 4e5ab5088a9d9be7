"""A second baseline for calls: Bespoke Labs' Curator sends the given bodies, stores the replies and parses them.

    python benchmarks/curator_run.py URL REQUESTS_FILE IN_FLIGHT

It runs in Curator's own environment, and so imports nothing of this project. Like `bare.py`, it prints its time and CPU
without those of starting and of reading the file.
"""

import json
import os
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path


def main(url: str, file: str, in_flight: str) -> None:
    from bespokelabs import curator
    from datasets import Dataset

    class Stage(curator.LLM):
        def prompt(self, input: dict) -> list[dict]:
            return input["messages"]

        def parse(self, input: dict, response: str) -> dict:
            return {"fields": len(json.loads(response))}

    with Path(file).open(encoding="utf-8") as lines:
        bodies = [json.loads(line) for line in lines]
    limits = {"max_requests_per_minute": 10**6, "max_tokens_per_minute": 10**11}  # neither is ever reached
    server = {"base_url": url, "api_key": "any", "max_concurrent_requests": int(in_flight), **limits}
    stages = [
        (shared, Dataset.from_list([{"messages": body["messages"]} for body in own]))
        for shared, own in groupby(bodies, lambda body: {name: body[name] for name in body.keys() - {"messages"}})
    ]
    wall, cpu, answered = time.perf_counter(), time.process_time(), 0
    for shared, requests in stages:
        model = shared.pop("model")
        answered += len(
            Stage(model, backend="openai", backend_params=server, generation_params=shared)(requests).dataset
        )
    if answered != len(bodies):
        sys.exit(f"Curator answered {answered} of {len(bodies)} requests.")
    print("\n" + json.dumps({"seconds": time.perf_counter() - wall, "cpu": time.process_time() - cpu}))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        # Curator gets an empty cache, draws no live display, and contacts no server but the given one.
        os.environ |= {"HOME": home, "CURATOR_CACHE_DIR": home, "CURATOR_DISABLE_RICH_DISPLAY": "1"}
        os.environ |= {"TELEMETRY_ENABLED": "false", "CURATOR_VIEWER": "0"}
        os.environ |= {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "HF_HUB_OFFLINE": "1"}
        bundled = Path(str(find_spec("litellm").origin)).parent / "litellm_core_utils" / "tokenizers"
        os.environ["TIKTOKEN_CACHE_DIR"] = str(bundled)
        main(*sys.argv[1:])
