"""Prompts on real models: a default search of 20 minutes on shared/data/intents, served by a real Ollama.

It searches the first 200 rows and is tested on the other 120. intents_dspy gives DSPy the same rows, models, prices
and minutes. Both use the Ollama at OLLAMA_API_BASE, or else start one. A quick run uses a scripted server.
"""

import json
import os
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np
import pandas as pd
from chat_server import ChatServer, Fault, count_tokens, last_message
from ollama_server import MODELS, ollama

import moflow_nb as mf
from benchmarks.folders import CACHE, RECORDINGS
from benchmarks.house_rules import best_on

MINUTES, QUICK_MINUTES, SEARCH_ROWS = 20, 0.1, 200
TEST_MINUTES = 12  # for each entry; one that is too slow for that is scored on the rows that it finished


def read_rows():
    """The rows to search on, and those to test on."""
    table = pd.read_csv(RECORDINGS / "intents" / "banking8.csv").set_axis(["input", "target"], axis=1)
    return table[:SEARCH_ROWS].to_dict("records"), table[SEARCH_ROWS:].to_dict("records")


def as_ollama(targets, body):
    """A scripted model that is right if it is shown an example."""
    if "messages" not in body:
        return Fault(404)
    text = targets.get(last_message(body), "?") if len(body["messages"]) > 2 else "I see."
    reply = {"role": "assistant", "content": json.dumps(text) if body.get("format") else text}
    used = {"prompt_eval_count": count_tokens(str(body["messages"])), "eval_count": count_tokens(text)}
    return Fault(raw=json.dumps({"model": body["model"], "message": reply, "done": True} | used).encode())


@contextmanager
def server(quick):
    """The address to call, once a first call has loaded litellm: that time is neither side's."""
    with ExitStack() as stack:
        if quick:
            targets = {row["input"]: row["target"] for rows in read_rows() for row in rows}
            address = stack.enter_context(ChatServer(partial(as_ollama, targets))).url.removesuffix("/v1")
        else:
            address = os.environ.get("OLLAMA_API_BASE") or stack.enter_context(ollama())
        mf.Flow(mf.Workflow((mf.Step(MODELS[0], max_tokens=8),)), api_base=address).map(["Hello."])
        yield address


def tested(answer, rows):
    """The figures of a function from an input to its label and cost."""
    start, marks = time.monotonic(), []
    for row in rows:
        label, usd = answer(row["input"])
        marks.append((label == row["target"], usd))
        if (seconds := time.monotonic() - start) > 60 * TEST_MINUTES:
            break
    accuracy, usd = np.mean(marks, axis=0)
    return {"test rows": len(marks), "accuracy": accuracy, "usd per 1,000": 1000 * usd, "seconds": seconds / len(marks)}


def answer_of(flow):
    def answer(text):
        (run,) = flow.map([text], progress=False)
        return run.answer, run.cost

    return answer


def run(quick=False):
    (rows, test_rows), figures, table = read_rows(), {}, []
    CACHE.mkdir(parents=True, exist_ok=True)
    with server(quick) as address, tempfile.TemporaryDirectory() as scratch:
        folder, start = scratch if quick else tempfile.mkdtemp(prefix="intents-", dir=CACHE), time.monotonic()
        result = mf.search(rows, MODELS, minutes=QUICK_MINUTES if quick else MINUTES, api_base=address, run=folder)
        minutes = (time.monotonic() - start) / 60
        print(result, flush=True)
        for entry, flow in {"most accurate": result.pick(accuracy=1), "360M alone": best_on(result, MODELS[1])}.items():
            table.append({"method": "moflow-nb", "entry": entry, "minutes": minutes, "workflow": str(flow or "none")})
            if flow:
                figures[flow] = figures.get(flow) or tested(answer_of(flow), test_rows[: 8 if quick else None])
                table[-1] |= {"estimate": flow.objectives["accuracy"], **figures[flow]}
    return pd.DataFrame(table)
