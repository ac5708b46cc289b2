"""A search and a reconstruction on a real Ollama. `make test-real` runs this, in about 12 minutes on an idle machine.

The bare loop sends the search's own requests again, one by one and in the same order, with no ledger and no store.
"""

import json
import os
import sqlite3
import time
from contextlib import closing

import pandas as pd
import pytest
from ollama_server import MODELS, ollama

import moflow_nb as mf
from moflow_nb.models.calls import Request
from moflow_nb.models.providers import LiteLLMModel

MINUTES = 5


@pytest.fixture(scope="module")
def address():
    with ollama() as address:
        yield address


@pytest.fixture(scope="module")
def intents(shared_data):
    return pd.read_csv(shared_data / "intents" / "banking8.csv").set_axis(["input", "target"], axis=1)


def stored_calls(folder):
    with closing(sqlite3.connect(folder / "run.sqlite")) as db:
        for request, reply in db.execute("SELECT request, reply FROM calls ORDER BY id"):
            yield Request(**json.loads(request)), json.loads(reply)


def test_a_search_fills_its_minutes_with_calls(address, intents, tmp_path):
    instruction = f"Reply with the message's intent, one of: {', '.join(sorted(set(intents['target'])))}."
    start = time.monotonic()
    result = mf.search(intents[:200], MODELS, minutes=MINUTES, instruction=instruction, api_base=address, run=tmp_path)
    seconds, load = time.monotonic() - start, os.getloadavg()[1]
    print(result)

    models, rows = {name: LiteLLMModel(name, api_base=address) for name in MODELS}, []
    for request, reply in stored_calls(tmp_path):
        again = models[request.model](request)
        rows.append({"model": request.model, "calls": 1, "search": reply["seconds"], "one by one": again.seconds})
    totals = pd.DataFrame(rows).groupby("model").sum()
    pace, latencies = totals["one by one"].sum() / seconds, totals["search"] / totals["one by one"]
    print(totals.assign(ratio=latencies).round(2))
    print(f"{seconds:.0f} s, at {pace:.0%} of a bare loop's calls; load {load:.1f}, then {os.getloadavg()[1]:.1f}")

    assert result.summary["finished"] and any(entry["held_out"] for entry in result.front)
    assert seconds == pytest.approx(60 * MINUTES, rel=0.1) and pace >= 0.8
    assert latencies.between(0.75, 1.25).all()


def test_a_reconstruction_ends_in_time(address, intents, tmp_path):
    hidden = mf.Step(MODELS[1], role="Say in three words what this is about.", temperature=0, max_tokens=24)
    runs = mf.Flow(mf.Workflow((hidden,)), api_base=address).map(intents["input"][:24])
    pairs, start = [{"input": run.input, "output": run.output} for run in runs], time.monotonic()
    result = mf.reconstruct(pairs, MODELS[:2], minutes=1.5, api_base=address, run=tmp_path)
    print(result, f"{(seconds := time.monotonic() - start):.0f} s", sep="\n")
    assert result.summary["finished"] and result.front and seconds < 1.1 * 90
