"""The server. A test makes it misbehave by setting `script`."""

import asyncio
import inspect
import itertools
import json
import threading
from collections import Counter
from dataclasses import dataclass
from typing import Any

from aiohttp import web

from tests.standin import replies
from tests.standin.batches import Batches
from tests.standin.refusals import MODELS, RefusalError, check_request

BAD_KEY = "sk-a-key-that-is-refused"


@dataclass
class Call:
    stage: str
    body: dict
    reply: Any  # what a healthy server says
    attempt: int  # at this item, from 1
    request: web.Request
    number: int = 0  # in the order of arrival, from 1; a script may run only after later calls have arrived too

    def says(self, content, **how):
        return web.json_response(replies.completion(self.body, content, **how))

    def fails(self, status, code=None, message="The stand-in was told to fail.", param=None, headers=None):
        error = {"message": message, "type": code or "server_error", "param": param, "code": code}
        return web.json_response({"error": error}, status=status, headers=headers)


class StandIn:
    """`script(call)` may be a coroutine function, and returns a response, or None for the healthy one.

    `limit` is a rate limit from `limits`. `billed` has the model and usage of each reply, and whether it was batched.
    """

    def __init__(self, port=0, latency=0.0, keeps_calls=True):
        self.latency, self.script, self.lists_models = latency, None, True
        self.shutdowns = {}  # by model, as the listing gives them
        self.calls, self.counts, self.listings = [], Counter(), 0
        self.limit, self.turned_away, self.billed, self.batches = None, 0, [], Batches(self)
        self.in_flight = self.most_in_flight = 0
        self._attempts, self._numbers, self._keeps_calls = Counter(), itertools.count(1), keeps_calls
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.port = asyncio.run_coroutine_threadsafe(self._start(port), self._loop).result()
        self.url = f"http://127.0.0.1:{self.port}/v1"

    def take_counts(self):
        """The calls per stage since the last time that this was asked."""
        counts, self.counts = dict(self.counts), Counter()
        return counts

    def stop(self):
        if self._thread.is_alive():
            asyncio.run_coroutine_threadsafe(self._runner.cleanup(), self._loop).result()
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    async def _start(self, port):
        app = web.Application(client_max_size=201 * 10**6, middlewares=[self._guard])
        app.router.add_get("/v1/models", self._models)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.add_routes(self.batches.routes())
        app.router.add_get("/counts", self._report)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port, backlog=1024).start()
        return self._runner.addresses[0][1]

    @web.middleware
    async def _guard(self, request, handler):
        try:
            key = request.headers.get("Authorization", "").removeprefix("Bearer").strip()
            if request.path.startswith("/v1/") and key in ("", BAD_KEY):
                raise RefusalError(f"Incorrect API key provided: {key}.", code="invalid_api_key", status=401)
            return await handler(request)
        except RefusalError as refusal:
            return web.json_response(refusal.body, status=refusal.status)

    async def _report(self, _):
        return web.json_response(self.counts)

    async def _models(self, _):
        self.listings += 1
        if not self.lists_models:
            raise web.HTTPNotFound
        models = [{"id": name, "object": "model", "created": 0, "owned_by": "stand-in"} for name in MODELS]
        models = [model | {"shutdown_date": self.shutdowns.get(model["id"])} for model in models]
        return web.json_response({"object": "list", "data": models})

    async def _complete(self, request):
        body = await request.json()
        if not body.get("messages"):
            raise RefusalError("Invalid 'messages': empty array.", code="empty_array")
        refusal, headers = self.limit(self, body) if self.limit else (False, {})
        if refusal:
            self.turned_away += 1
            return Call("", body, None, 0, request).fails(429, "rate_limit_exceeded", headers=headers)
        self.counts[replies.stage_of(body)] += 1
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            response = await self.answer(body, request, self.latency)
        finally:
            self.in_flight -= 1
        response.headers.update(headers)
        return response

    async def answer(self, body, request=None, latency=0):
        """To a call of its own, or to one in a batch, which has no `request`."""
        check_request(body)
        self._attempts[mark := replies.fingerprint(body)] += 1
        attempt, number = self._attempts[mark], next(self._numbers)
        call = Call(replies.stage_of(body), body, replies.reply_to(body), attempt, request, number)
        if self._keeps_calls:
            self.calls.append(call)
        await asyncio.sleep(latency)
        response = self.script(call) if self.script else None
        response = await response if inspect.iscoroutine(response) else response
        response = call.says(call.reply) if response is None else response
        if self._keeps_calls and response.status == 200 and '"usage"' in response.text:
            self.billed.append((body["model"], json.loads(response.text)["usage"], request is None))
        return response
