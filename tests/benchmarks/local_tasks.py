"""Maths, code and questions on real local models.

Three whole searches, from published rows to a checked front, with the model proposer on.

Recorded replies cannot answer a new prompt, and a simulator answers as its author expects. This benchmark runs GSM8K,
MBPP and HotpotQA, as their makers publish them, on SmolLM2-135M and -360M. It shows that the parts work together on
real replies. It does not show that the search finds much: the models are tiny, the replies are cut short, and each
search gets about three minutes of one core.

It needs the extra `local`, and the published rows in `../shared/data/questions`.

The prices are notional, and in proportion to the time that each model takes to write a token, with a fee for each call.
So the budget bounds the running time. Each buys about thirty calls, which is far too few to rank anything: read the
intervals.
"""

import tempfile
from collections.abc import Sequence
from typing import Any

import pandas as pd

import moflow_nb as mf
from benchmarks.folders import RECORDINGS
from moflow_nb.evaluation.entries import figure
from moflow_nb.models.calls import Model, Price, function_model
from moflow_nb.models.providers import LocalModel
from moflow_nb.models.store import Store

PRICES = {"135M": Price(0, 2.5, 0.00005), "360M": Price(0, 5, 0.0001)}
TASKS = {"gsm8k.jsonl": (64, 0.007), "mbpp.jsonl": (64, 0.007), "hotpotqa.json": (24, 0.003)}  # tokens a reply, USD


def searched(rows: Any, models: Sequence[Model], budget: float) -> dict[str, Any]:
    """One search, and the most accurate workflow that it found."""
    with tempfile.TemporaryDirectory() as folder:
        result = mf.search(rows, models, budget, objectives=["accuracy", "cost", "latency"], run=folder, progress=False)
        with Store(folder, write=False) as store:
            calls = store.last_call()
    best, details = result.pick(accuracy=1), result.summary["details"]
    proposer = details.get("proposer", {"calls": 0, "edits": 0})
    return {
        "task": details["task"],
        "grader": details["grader"],
        "calls": calls,
        "share of budget": result.spent / budget,
        "proposer calls": proposer["calls"],
        "usable edits": proposer["edits"],
        "front": len(result.front),
        "most accurate": str(best),
        "estimate": best.objectives["accuracy"],
        "held out": figure(best.entry, "accuracy"),
    }


def on_local_models(name: str) -> dict[str, Any]:
    """The search on one published task."""
    tokens, budget = TASKS[name]
    models = [
        LocalModel(f"local/HuggingFaceTB/SmolLM2-{size}-Instruct", price=price, max_tokens=tokens)
        for size, price in PRICES.items()
    ]
    return searched(RECORDINGS / "questions" / name, models, budget)


def run(quick: bool = False) -> pd.DataFrame:
    """A row for each task. A quick run only tries the harness, on a stand-in that always says 12."""
    if not quick:
        return pd.DataFrame(map(on_local_models, TASKS))
    rows = [{"question": f"What is {n} + 9?", "answer": f"#### {n + 9}"} for n in range(20)]
    return pd.DataFrame(
        [searched(rows, [function_model(lambda _: "12", name="stand-in", price=PRICES["135M"], max_tokens=8)], 0.002)]
    )
