"""How a search scales.

The time and memory of a whole `search`, with ten times the examples or ten times the models.

The models are simulated and answer at once, so the time is the library's own: CPU time, with the run folder and the
held-out check. The budget is a tenth of what it would cost to ask every model every example, so it grows with both.
Each search runs once, in a new process, with default settings. Memory is the process's peak, less what it held before
the search. The ratios are to the row above, and their target is 12.

A search uses at most 2,000 rows, and holds out at most as many. It has about fifteen rounds whatever its size, and
stops once no winner is in doubt. So the last row of examples is flattered: it shows mostly the cost of reading them.
"""

import resource
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import moflow_nb as mf
from moflow_nb.models.calls import Model, Price, function_model
from moflow_nb.models.store import Store


def simulated(name: str, skill: float, usd: float) -> Model:
    """A model that ignores roles, and finds the same examples hard as the others do."""

    def reply(messages: list[dict[str, str]]) -> str:
        number = messages[-1]["content"].split()[0]
        difficulty, luck = (zlib.crc32(key.encode()) % 1000 / 1000 for key in (number, f"{name} {number}"))
        return f"Answer: {number if 0.6 * difficulty + 0.4 * luck < skill else name}"

    return function_model(reply, name=name, price=Price(0, 0, usd), timed=False)


def searched(examples: int, models: int) -> int:
    """Search a task of this size, and count the calls."""
    rng = np.random.default_rng(0)
    prices = 1e-4 * 30 ** (quality := np.linspace(0, 1, models))
    skills = 0.45 + 0.3 * quality + rng.normal(0, 0.06, models)
    team = [simulated(f"m{place}", *each) for place, each in enumerate(zip(skills, prices, strict=True))]
    rows = [{"input": str(number), "target": str(number)} for number in range(examples)]
    with TemporaryDirectory() as folder:
        mf.search(rows, team, examples * prices.sum() / 10, run=folder, progress=False)
        with Store(folder, write=False) as store:
            return store.last_call()


def measured(examples: int, models: int) -> dict[str, float]:
    """The calls, time and memory of one search."""

    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000

    start, base = time.process_time(), peak()
    calls = searched(examples, models)
    return {"calls": calls, "seconds": time.process_time() - start, "added MB": peak() - base}


def run(quick: bool = False) -> pd.DataFrame:
    """Time and memory by size. The quick form stays in this process."""
    sizes = {"examples": [(200, 2)] if quick else [(200, 10), (2000, 10), (20_000, 10)]}
    sizes |= {} if quick else {"models": [(500, 2), (500, 20), (500, 200)]}
    rows = [(grown, *size) for grown, each in sizes.items() for size in each]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        found = [measured(*size) if quick else pool.submit(measured, *size).result() for _, *size in rows]
    table = pd.DataFrame(found, pd.MultiIndex.from_tuples(rows, names=["growing", "examples", "models"]))
    before = table.groupby("growing").shift()
    table["time ratio"] = table["seconds"] / before["seconds"]
    table["memory ratio"] = table["added MB"] / before["added MB"]
    return table
