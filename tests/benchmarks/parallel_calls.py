"""Keeping 32 calls in flight.

The share of its allowed calls that a search keeps busy, beside a plain thread pool.

A hosted model takes a fraction of a second to reply, so a search's wall time depends on how many calls it keeps in
flight. A server on loopback takes 200 ms a call, and 32 calls are allowed at once. The busy share is the time that the
server spent on calls, over 32 times the span from its first request to its last reply. The target is 80%.

The peer is a `ThreadPoolExecutor` that makes independent calls through the same client, and keeps no budget and no
store. The models are simulated: each is right on a share of the questions that grows with its price.

The ledger alone gets the pool's calls as one batch, so its row shows what the budget and the store cost. A search also
stops to think between batches, and `idle` is the share of the span in which no call at all was in flight.

A small budget cannot keep many calls in flight, by design. Reservations stay within a quarter of what is left or a
tenth of the budget, so 32 calls need a remaining budget of 128 worst cases, or a whole one of 320.

A search's first rounds are a few dozen calls each, because it must see their replies before it knows what is worth
buying. Larger rounds would fill the server and waste money. So the share is high only in a search of thousands of
calls.

This server is called directly. A provider that litellm must translate for takes about 6 ms of processor time a call,
which holds one process to about 150 calls a second.
"""

import json
import re
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection

import numpy as np
import pandas as pd

import moflow_nb as mf
from moflow_nb.models.calls import Model, Price, Request
from moflow_nb.models.ledger import Ledger
from moflow_nb.models.providers import LiteLLMModel
from moflow_nb.models.store import Store

DELAY, PARALLEL = 0.2, 32
SKILLS = {"m1": 0.55, "m2": 0.65, "m3": 0.72, "m4": 0.85}


def _reply(model: str, text: str) -> str:
    number = "".join(re.findall(r"\ASay (\d+)", text))
    difficulty, luck = (zlib.crc32(key.encode()) % 1000 / 1000 for key in (number, f"{model} {number}"))
    return f"Answer: {number if 0.6 * difficulty + 0.4 * luck < SKILLS[model] else model}"


def _serve(pipe: Connection) -> None:
    """Send the address. Then answer each message with the times of the requests since the last."""
    arrivals: list[float] = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_POST(self) -> None:
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            arrivals.append(time.monotonic())
            time.sleep(DELAY)
            message = {"role": "assistant", "content": _reply(body["model"], body["messages"][-1]["content"])}
            usage = {"prompt_tokens": 100, "completion_tokens": 200}
            content = json.dumps({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, format: str, *values: object) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 4 * PARALLEL

    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        pipe.send(f"http://127.0.0.1:{server.server_port}/v1")
        while pipe.recv():
            pipe.send(arrivals)
            arrivals.clear()


@contextmanager
def serving() -> Iterator[tuple[str, Callable[[], list[float]]]]:
    """A chat server in a process of its own: its address, and a function that collects the times of its requests."""
    ours, theirs = Pipe()
    server = get_context("spawn").Process(target=_serve, args=(theirs,), daemon=True)

    def collect() -> list[float]:
        ours.send(True)
        return list(ours.recv())

    server.start()
    try:
        yield ours.recv(), collect
    finally:
        server.kill()


def _requests(count: int) -> list[Request]:
    return [Request("m1", (("user", f"Say {number}"),)) for number in range(count)]


def _pool(models: dict[str, Model], calls: int, seed: int) -> None:
    with ThreadPoolExecutor(PARALLEL) as pool:
        list(pool.map(models["m1"], _requests(calls)))


def _ledger(models: dict[str, Model], calls: int, seed: int) -> None:
    with tempfile.TemporaryDirectory() as folder, Store(folder) as store:
        Ledger(models, store, budget=100, parallel=PARALLEL).fetch(_requests(calls))


def _search(budget: float, examples: int, models: dict[str, Model], calls: int, seed: int) -> None:
    rows = [{"input": f"Say {number}", "target": str(number)} for number in range(examples)]
    with tempfile.TemporaryDirectory() as folder:
        mf.search(
            rows, list(models.values()), budget, objectives=["accuracy", "cost"], seed=seed,
            run=folder, parallel=PARALLEL, progress=False,
        )  # fmt: skip


def busy_share(way: Callable[[dict[str, Model], int, int], None], calls: int, seed: int) -> dict[str, float]:
    """How many calls one way makes, in how long, and how busy it keeps the server."""
    with serving() as (address, collect):
        models: dict[str, Model] = {
            name: LiteLLMModel(name, api_base=address, price=Price(0.5 * 2**place, 2.0 * 2**place))
            for place, name in enumerate(SKILLS)
        }
        models["m1"](_requests(1)[0])  # imports litellm before the clock runs
        collect()
        way(models, calls, seed)
        arrivals = collect()
    span = max(arrivals) + DELAY - min(arrivals)
    idle = np.maximum(np.diff(np.sort(arrivals)) - DELAY, 0).sum()
    busy = len(arrivals) * DELAY / PARALLEL
    return {"calls": len(arrivals), "seconds": span, "busy": busy / span, "idle": idle / span}


def run(quick: bool = False) -> pd.DataFrame:
    """The median of each way's repeats, with the range of its busy share."""
    ways = {"thread pool": _pool, "ledger, one batch": _ledger}
    if not quick:
        ways |= {"search, $3": partial(_search, 3.0, 640), "search, $30": partial(_search, 30.0, 3000)}
    calls, seeds = (64, [0]) if quick else (640, [0, 1])
    runs = pd.DataFrame([{"way": way, **busy_share(ways[way], calls, seed)} for way in ways for seed in seeds])
    by_way = runs.groupby("way", sort=False)
    return (
        by_way.median().assign(busy_least=by_way["busy"].min(), busy_most=by_way["busy"].max()).round(2).reset_index()
    )
