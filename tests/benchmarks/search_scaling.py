"""The time and memory of a usual search, and of one with ten times the rows or ten times the models. Simulated.

The models answer at once, so the time is the library's own: CPU time, with the run folder and the held-out check. The
budget is a tenth of what it would cost to ask every model every row, so it grows with both; or as much as that, where
a search has more to think about. Each search runs once, in a new process, with default settings. Memory is the
process's peak, less what it held with the library loaded.

The usual search, of 300 rows and 6 models, should take under 10 s. The ratios are to it, and should be at most 12.
"""

import resource
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd

import moflow_nb as mf
from benchmarks.scratch_runs import in_scratch
from moflow_nb.models.calls import Model, Price, function_model
from moflow_nb.models.store import Store

SIZES = (300, 6), (3000, 6), (300, 60)


def simulated(name: str, skill: float, usd: float) -> Model:
    """A model that ignores roles, and finds the same examples hard as the others do."""

    def reply(messages: list[dict[str, str]]) -> str:
        number = messages[-1]["content"].split()[0]
        difficulty, luck = (zlib.crc32(key.encode()) % 1000 / 1000 for key in (number, f"{name} {number}"))
        return f"Answer: {number if 0.6 * difficulty + 0.4 * luck < skill else name}"

    return function_model(reply, name=name, price=Price(0, 0, usd), timed=False)


def measured(examples: int, models: int, budget: float) -> dict[str, float]:
    """The calls, time and memory of one search."""
    rng = np.random.default_rng(0)
    prices = 1e-4 * 30 ** (quality := np.linspace(0, 1, models))
    skills = 0.45 + 0.3 * quality + rng.normal(0, 0.06, models)
    team = [simulated(f"m{place}", *each) for place, each in enumerate(zip(skills, prices, strict=True))]
    rows = [{"input": str(number), "target": str(number)} for number in range(examples)]
    search, base, start = mf.search, peak(), time.process_time()
    result = in_scratch(search, rows, team, examples * prices.sum() * budget / 100)
    figures = {"seconds": time.process_time() - start, "added MB": peak() - base, "peak MB": peak()}
    with Store(result.folder, write=False) as store:
        return {"calls": store.last_call()} | figures


def peak() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def run(quick: bool = False) -> pd.DataFrame:
    """Time and memory by size. The quick form stays in this process."""
    sizes = [(200, 2, 10)] if quick else [(*size, budget) for budget in (10, 100) for size in SIZES]
    # A spawned process would inherit this one's peak.
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        found = [measured(*size) if quick else pool.submit(measured, *size).result() for size in sizes]
    table = pd.DataFrame(found, pd.MultiIndex.from_tuples(sizes, names=["rows", "models", "budget, %"]))
    usual = table.groupby("budget, %").transform("first")
    table["time ratio"] = table["seconds"] / usual["seconds"]
    table["memory ratio"] = table["added MB"] / usual["added MB"]
    return table
