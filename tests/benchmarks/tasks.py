"""Every kind of problem behind one interface, for the benchmarks that vary the budget or the search's options.

A task has `search(budget, **options)`, with the budget in per cent of its `full_price`, and `regret(result)`.
"""

from functools import partial

from benchmarks.methods import looked_up, search_on
from benchmarks.pipeline_table import PIPELINES, Pipeline
from benchmarks.planted_regret import PlantedRegret
from benchmarks.planted_tasks import planted_task
from benchmarks.regret import split_for
from benchmarks.seeds import gathered


class Banked:
    """A split of a problem with a bank."""

    def __init__(self, name, seed):
        self.split = split_for(name, seed)
        self.search, self.full_price = partial(search_on, self.split), self.split.full_price

    def regret(self, result):
        return float(self.split.regrets(looked_up(self.split, result.front if result else [])).mean())


def task_for(name, seed):
    """One seed of "planted", of a recorded pipeline, or of a problem in `problems.py`."""
    if name == "planted":
        return PlantedRegret(planted_task(seed))
    return Pipeline(name, seed) if name in PIPELINES else Banked(name, seed)


def one_seed(name, budgets, options, seed):
    task = task_for(name, seed)
    return [
        {
            "problem": name,
            "seed": seed,
            "budget": budget,
            "spent": 100 * result.spent / task.full_price if result else 0,
        }
        | {"regret": task.regret(result)}
        for budget in budgets
        for result in [task.search(budget, **options)]
    ]


def regrets(name, seeds, budgets, processes=1, **options):
    """A search's spend and regret for each seed and budget. `options` go to `search`."""
    return gathered(partial(one_seed, name, budgets, options), seeds, processes)
