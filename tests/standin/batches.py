"""The files and batches of the Batch API, as OpenAI's guide and API reference describe them."""

import inspect
import json
import time
from collections import Counter

from aiohttp import web

from tests.standin import replies
from tests.standin.refusals import RefusalError

ACTIVE = ("validating", "in_progress", "finalizing")


class Batches:
    """A batch moves on by one state each time that it is read.

    `ending(batch)` gives its last state and the share of its requests that run, or None to keep it in progress.
    `on_create(request, create)` may call `create` or not, and return another response.
    """

    def __init__(self, server):
        self.ending, self.on_create, self.is_offered = lambda _: ("completed", 1), None, True
        self.most_requests, self.most_bytes, self.queue_tokens = 50_000, 200_000_000, None
        self.files, self.all, self.sent = {}, {}, Counter()  # `sent`: requests in accepted batches, by stage
        self._server = server

    def routes(self):
        return [
            web.post("/v1/files", self._upload),
            web.get("/v1/files/{id}/content", self._content),
            web.post("/v1/batches", self._create),
            web.get("/v1/batches", self._list),
            web.get("/v1/batches/{id}", self._read),
        ]

    def requests(self, batch):
        return [json.loads(line) for line in self.files[batch["input_file_id"]].splitlines()]

    def stage(self, batch):
        return replies.stage_of(self.requests(batch)[0]["body"])

    def _file(self, content):
        self.files[name := f"file-{len(self.files)}"] = content
        return name

    async def _upload(self, request):
        form = await request.post()
        content = form["file"].file.read()
        if form["purpose"] != "batch" or not form["file"].filename.endswith(".jsonl") or len(content) > self.most_bytes:
            raise RefusalError("A batch's file is a .jsonl of at most 200 MB.", "file")
        return web.json_response({"id": self._file(content), "object": "file", "bytes": len(content)})

    async def _content(self, request):
        return web.Response(body=_found(self.files, request.match_info["id"]))

    async def _create(self, request):
        asked = await request.json()
        if (asked["endpoint"], asked["completion_window"]) != ("/v1/chat/completions", "24h"):
            raise RefusalError("Unsupported endpoint or window.")
        _found(self.files, asked["input_file_id"])

        def create():
            batch = asked | {"id": f"batch_{len(self.all)}", "object": "batch", "created_at": int(time.time())}
            if error := self._fault(batch):
                batch |= {"status": "failed", "errors": {"object": "list", "data": [error]}}
            else:
                batch |= {"status": "validating"}
                self.sent[self.stage(batch)] += len(self.requests(batch))
            self.all[batch["id"]] = batch
            return web.json_response(batch | {"status": "validating", "errors": None})

        response = self.on_create(request, create) if self.on_create else create()
        return await response if inspect.iscoroutine(response) else response

    def _fault(self, batch):
        lines = self.requests(batch)
        if not 0 < len(lines) <= self.most_requests or len({line["custom_id"] for line in lines}) < len(lines):
            return {"code": "invalid_request", "message": "Too many requests, or a custom_id that repeats."}
        if len({(line["method"], line["url"], line["body"]["model"]) for line in lines}) > 1:
            return {"code": "mismatched_model", "message": "A batch has one model."}
        queued = lines + [line for b in self.all.values() if b["status"] in ACTIVE for line in self.requests(b)]
        if self.queue_tokens and sum(replies.input_tokens(line["body"])[0] for line in queued) > self.queue_tokens:
            return {"code": "token_limit_exceeded", "message": f"Limit: {self.queue_tokens:,} enqueued tokens."}
        return None

    async def _list(self, request):
        """Newest first, two to a page whatever was asked for."""
        if not self.is_offered:
            raise web.HTTPNotFound
        names = list(reversed(self.all))
        names = names[names.index(request.query["after"]) + 1 :] if "after" in request.query else names
        return web.json_response(
            {"object": "list", "data": [self.all[n] for n in names[:2]], "has_more": len(names) > 2}
        )

    async def _read(self, request):
        batch = _found(self.all, request.match_info["id"])
        if batch["status"] == "validating":
            batch["status"] = "in_progress"
        elif batch["status"] == "in_progress" and (ending := self.ending(batch)):
            await self._run(batch, *ending)
        return web.json_response(batch)

    async def _run(self, batch, status, share):
        batch["status"] = "finalizing"
        lines, good, bad = self.requests(batch)[::-1], [], []  # the order of the output is not that of the input
        for number, line in enumerate(lines):
            row = {"id": f"batch_req_{number}", "custom_id": line["custom_id"], "response": None, "error": None}
            if number >= round(share * len(lines)):
                bad.append(row | {"error": {"code": f"batch_{status}", "message": "It did not run."}})
                continue
            try:
                response = await self._server.answer(line["body"])
                code, body = response.status, json.loads(response.text)
            except RefusalError as refusal:
                code, body = refusal.status, refusal.body
            (good if code == 200 else bad).append(row | {"response": {"status_code": code, "body": body}})
        for name, rows in (("output_file_id", good), ("error_file_id", bad)):
            batch[name] = self._file("".join(json.dumps(row) + "\n" for row in rows).encode()) if rows else None
        batch |= {"status": status, "request_counts": {"total": len(lines), "completed": len(good), "failed": len(bad)}}


def _found(things, name):
    if name not in things:
        raise RefusalError(f"No such object: {name}.", status=404)
    return things[name]
