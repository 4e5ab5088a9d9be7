"""`make standin`."""

import argparse
import threading
from contextlib import suppress

from tests.standin.limits import Bucket
from tests.standin.server import StandIn

parser = argparse.ArgumentParser(description="A stand-in for OpenAI's API, on 127.0.0.1. Its replies are made up.")
parser.add_argument("--port", type=int, default=8000)
parser.add_argument("--latency", type=float, default=0.05, help="seconds for each reply")
parser.add_argument("--per-minute", type=int, help="requests that it takes in a minute")
arguments = parser.parse_args()
server = StandIn(arguments.port, arguments.latency, keeps_calls=False)
server.limit = arguments.per_minute and Bucket(arguments.per_minute, 60).at_server
print(f"export OPENAI_BASE_URL={server.url} OPENAI_API_KEY=any-text", flush=True)
print(f"Calls so far, by stage: http://127.0.0.1:{server.port}/counts", flush=True)
with suppress(KeyboardInterrupt):
    threading.Event().wait()
