"""The regret of the peers against their spend, which `quality` reads from `results/peer_curves.csv`.

It takes hours, so it runs only by name. The paper's preset is here too: measure it again when it changes, with
`run(only=["paper"])`, which keeps the other curves.
"""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.folders import RESULTS
from benchmarks.matrix_ucb import EXPLORATIONS, matrix_ucb, pulls
from benchmarks.methods import BUDGETS, paper
from benchmarks.peers import nsga2, random_search, scalar_each, scalar_shared, tpe
from benchmarks.pipeline_table import PIPELINES, PREFERENCES, Pipeline
from benchmarks.problems import PROBLEMS, SEEDS
from benchmarks.readings import curves, measure
from benchmarks.seeds import PROCESSES, gathered

PEERS = {
    "Optuna TPE": tpe,
    "Optuna NSGA-II": nsga2,
    "random": random_search,
    "matrix UCB": matrix_ucb,
    "paper": paper,
    "scalar, budget each": scalar_each,
    "scalar, equal total": scalar_shared,
}
# Matrix UCB needs a short list of arms. It is run only as far as the release was.
RANGES = {"matrix UCB": {"cruxeval": BUDGETS[:7], "humaneval": BUDGETS[:8]}}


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


def saved():
    return pd.read_csv(RESULTS / "peer_curves.csv", dtype={"setting": str})


def run(quick=False, only=PEERS, processes=PROCESSES):
    """Every peer's curve. A quick run gives one point of one."""
    if quick:
        return curves(measure(random_search, "tiny", [0], [50]).assign(method="random"))
    readings = [
        measure(PEERS[name], problem, SEEDS, budgets, processes).assign(method=name)
        for name in only
        for problem, budgets in RANGES.get(name, dict.fromkeys(PROBLEMS, BUDGETS)).items()
    ]
    if "matrix UCB" in only:
        readings += [gathered(partial(by_matrix_ucb, name, BUDGETS[:8]), SEEDS, processes) for name in PIPELINES]
    new, old = curves(pd.concat(readings)), saved()
    return pd.concat([old[~old["method"].isin(new["method"])], new], ignore_index=True)
