"""A chat-completions server on 127.0.0.1 that keeps its own bill and misbehaves on cue.

with ChatServer(lambda body: "42", faults=[rate_limit(1), DROP]) as server:
    ...  # api_base=server.url, prices=server.prices("m1", "m2")
    server.billed, server.requests, server.most_at_once
"""

import json
import math
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

BYTES_PER_TOKEN = 3  # not the client's estimate, so that a test can tell usage from a guess
PRICE = {"input_usd_per_mtok": 1.0, "output_usd_per_mtok": 4.0}


@dataclass(frozen=True)
class Fault:
    """What to do in place of a good response. With status 200 the request is billed first."""

    status: int = 200
    message: str = ""
    code: str | None = None
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    drop: bool = False  # close the connection with no response
    replace: dict = field(default_factory=dict)  # fields of the response to overwrite
    raw: bytes | None = None  # the whole body


def rate_limit(retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Fault(429, "Rate limit reached for requests.", "rate_limit_exceeded", headers)


SERVER_ERROR = Fault(500, "The server had an error.")
DROP = Fault(drop=True)
NO_CHOICES = Fault(replace={"choices": []})
NO_USAGE = Fault(replace={"usage": None})
BAD_KEY = Fault(401, "Incorrect API key provided.", "invalid_api_key")
UNKNOWN_MODEL = Fault(404, "The model does not exist.", "model_not_found")
NO_QUOTA = Fault(429, "You exceeded your current quota, please check your plan.", "insufficient_quota")
TOO_LONG = Fault(400, "This model's maximum context length is 4096 tokens.", "context_length_exceeded")


def count_tokens(text):
    return math.ceil(len(text.encode()) / BYTES_PER_TOKEN)


def last_message(body):
    return body["messages"][-1]["content"]


class ChatServer:
    """`reply(body)` gives the text or a `Fault`; `faults` go to the first requests; `prices` is as in a prices file."""

    def __init__(self, reply=last_message, *, prices=None, delay=0.0, faults=(), hidden_tokens=0):
        self.hidden_tokens = hidden_tokens  # billed beyond the limit, and shown only in the total
        self.reply, self.delay, self.faults, self._prices = reply, delay, deque(faults), prices or {}
        self.requests = []  # each body, with its "path", "headers", "authorization" and the time it came "at"
        self.charges = []
        self.at_once = self.most_at_once = 0
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.chat = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self._http.shutdown()
        self._http.server_close()

    @property
    def billed(self):
        return math.fsum(self.charges)

    def prices(self, *models):
        """What a prices file should say of these models."""
        return {model: self._prices.get(model, PRICE) for model in models}

    def answer(self, body):
        """The fault to act on, if any, and the response."""
        with self._lock:
            self.requests.append(body)
            self.at_once += 1
            self.most_at_once = max(self.most_at_once, self.at_once)
            scripted = self.faults.popleft() if self.faults else None
        try:
            result = self.reply(body) if scripted is None or scripted.status == 200 else scripted
            fault, text = (result, "") if isinstance(result, Fault) else (scripted or Fault(), result)
            if fault.status == 200:
                response = self._complete(body, text) | fault.replace
            else:
                kind = "invalid_request_error" if fault.status in (400, 401, 404) else fault.code or "server_error"
                response = {"error": {"message": fault.message, "type": kind, "code": fault.code}}
            time.sleep(self.delay + fault.delay)
            return fault, response
        finally:
            with self._lock:
                self.at_once -= 1

    def _complete(self, body, text):
        limit = body.get("max_tokens") or body.get("max_completion_tokens") or math.inf
        cut_off = count_tokens(text) > limit
        if cut_off:
            text = text.encode()[: limit * BYTES_PER_TOKEN].decode(errors="ignore")
        tokens_in = sum(4 + count_tokens(message["content"]) for message in body["messages"])
        shown = max(1, count_tokens(text))
        tokens_out = shown + self.hidden_tokens
        price = self._prices.get(body["model"], PRICE)
        self.charges.append((tokens_in * price["input_usd_per_mtok"] + tokens_out * price["output_usd_per_mtok"]) / 1e6)
        message = {"role": "assistant", "content": text}
        usage = {"prompt_tokens": tokens_in, "completion_tokens": shown, "total_tokens": tokens_in + tokens_out}
        choices = [{"index": 0, "message": message, "finish_reason": "length" if cut_off else "stop"}]
        head = {"id": "chat", "object": "chat.completion", "created": 0, "model": body["model"]}
        return head | {"choices": choices, "usage": usage}


class _Http(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(length)) < length:
            return  # the client was killed
        seen = {"path": self.path, "authorization": self.headers["Authorization"], "at": time.monotonic()}
        seen["headers"] = dict(self.headers)
        fault, response = self.server.chat.answer(json.loads(sent) | seen)
        if fault.drop:
            return
        content = json.dumps(response).encode() if fault.raw is None else fault.raw
        with suppress(ConnectionError):  # the client gave up
            self.send_response(fault.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(content), **fault.headers}
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *message):
        pass
