"""A stand-in for the Hugging Face hub, with one gated dataset, as `huggingface_hub` asks for it."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

NAME, COMMIT, TOKEN = "m-a-a-p/Jamendo-QA", "c" * 40, "hf_the_token_of_the_tests"
SHARDS = [f"data/train-0000{number}-of-00003.parquet" for number in range(3)]


class Hub(ThreadingHTTPServer):
    """`files` are the repository's. Those in `broken` get a 500; `sent` lists the downloads."""

    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.broken, self.sent = files, set(), []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        name = path.removeprefix(f"/datasets/{NAME}/resolve/{COMMIT}/")
        if path == f"/api/datasets/{NAME}":
            info = {"id": NAME, "sha": COMMIT, "siblings": [{"rfilename": name} for name in self.server.files]}
            self._send(200, json.dumps(info).encode())
        elif name not in self.server.files:
            self._send(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        elif self.headers.get("Authorization") != f"Bearer {TOKEN}":
            self._send(401, b"{}", {"X-Error-Code": "GatedRepo"})
        elif name in self.server.broken:
            self._send(500, b"{}")
        else:
            self.server.sent += [name] * (self.command == "GET")
            data = self.server.files[name]
            self._send(200, data, {"X-Repo-Commit": COMMIT, "ETag": f'"{hashlib.sha256(data).hexdigest()}"'})

    do_HEAD = do_GET

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass
