"""Choosing a model for each step of a real pipeline: the default beside matrix UCB. Recorded.

`pipeline_table.py` defines regret and spend. Seeds change the order of the questions, and the assignment that the
search starts from. Matrix UCB's setting is chosen in hindsight for each budget.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.matrix_ucb import EXPLORATIONS, pulls
from benchmarks.pipeline_table import PIPELINES, PREFERENCES, Pipeline
from benchmarks.readings import curves
from benchmarks.seeds import PROCESSES, gathered
from benchmarks.tasks import regrets

SEEDS, BUDGETS = range(20), (2, 4, 8, 16)


def by_matrix_ucb(name, budgets, seed):
    pipeline = Pipeline(name, seed)
    matrix, dollar = pipeline.matrix(), 100 / pipeline.full_price
    return [
        {"problem": name, "seed": seed, "method": "matrix UCB", "setting": f"a={exploration}", "budget": budget}
        | {"spent": usd * dollar, "regret": pipeline.regret_of(arms)}
        for exploration in EXPLORATIONS
        for found in [pulls(matrix, PREFERENCES, exploration, np.divide(budgets, dollar), np.random.default_rng(seed))]
        for budget, (usd, arms) in zip(budgets, found, strict=True)
    ]


def run(quick=False, seeds=SEEDS, processes=PROCESSES, budgets=BUDGETS):
    """Mean regret by problem, method and budget."""
    if quick:
        seeds, processes, budgets = [0], 1, [1]
    ours = [regrets(name, seeds, budgets, processes).assign(method="default", setting="") for name in PIPELINES]
    theirs = [gathered(partial(by_matrix_ucb, name, budgets), seeds, processes) for name in PIPELINES]
    return curves(pd.concat(ours + theirs))
