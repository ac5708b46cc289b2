"""Every kind of problem behind one interface, for the benchmarks that vary the budget or the search's options.

A task has `search(budget, **options)`, with the budget in per cent of its `full_price`, and `regret(result)`.
"""

from functools import partial
from itertools import product

import pandas as pd

from benchmarks.methods import looked_up, search_on
from benchmarks.pipeline_table import PIPELINES, Pipeline
from benchmarks.planted_regret import PlantedRegret
from benchmarks.planted_tasks import planted_task
from benchmarks.regret import split_for
from benchmarks.seeds import spread

_TAKEN = {}  # benchmarks that run together share their searches


class Banked:
    """A split of a problem with a bank."""

    def __init__(self, name, seed):
        self.split = split_for(name, seed)
        self.search, self.full_price = partial(search_on, self.split), self.split.full_price

    def served(self, result):
        return looked_up(self.split, result.front if result else [])

    def regret(self, result):
        return float(self.split.regrets(self.served(result)).mean())


def task_for(name, seed):
    """One seed of "planted", of "small planted", of a recorded pipeline, or of a problem in `problems.py`."""
    if name == "planted":
        return PlantedRegret(planted_task(seed))
    if name == "small planted":
        return PlantedRegret(planted_task(seed, rows=150, models=3 + seed % 4))
    return Pipeline(name, seed) if name in PIPELINES else Banked(name, seed)


def reading(options, key):
    name, seed, budget = key
    task = task_for(name, seed)
    result = task.search(budget, **options)
    row = {"problem": name, "seed": seed, "budget": float(budget), "regret": task.regret(result)}
    if isinstance(task, Banked):
        row["hypervolume"] = task.split.hypervolume(task.served(result))
    return row | {"spent": 100 * result.spent / task.full_price if result else 0}


def regrets(name, seeds, budgets, processes=1, **options):
    """A search's spend and regret for each seed and budget. `options` go to `search`."""
    keys, taken = list(product([name], seeds, budgets)), {} if options else _TAKEN
    new = [key for key in keys if key not in taken]
    taken |= zip(new, spread(partial(reading, options), new, processes), strict=True)
    return pd.DataFrame([taken[key] for key in keys])
