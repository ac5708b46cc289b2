"""What do AgentXRay's parts contribute? The paper's ablations, on the planted black boxes. Simulated.

The paper's preset runs its 20 iterations with one part changed, so tokens can differ as well as fidelity. Without
colouring, a node is given all its 16 children before the search goes deeper. Changes are paired by seed, with 95%
intervals. The benchmark `rules` does the same for the default.

A third of the simulator's roles write other words when they lack their tool. So "no tools" shows that tools reach the
prompt, and not that they help real models.
"""

from functools import partial

import pandas as pd

from benchmarks.planted_chains import PLENTY, SEEDS, attempt, box_for
from benchmarks.seeds import PROCESSES, gathered, with_interval
from moflow_nb.algorithms.red_black_colouring import red_black

ABLATIONS = {
    "nothing": {},
    "no colouring": {"colouring": lambda node, scores: node.children < 16},
    "a score of similarity alone": {"colouring": red_black(value_only=True)},
    "no tools": {"tools": False},
    **{f"maximum length {length}": {"max_length": length} for length in (2, 4, 8)},
}


def one_seed(changes, seed):
    found = {change: attempt(box_for(seed), PLENTY, preset="paper", **ABLATIONS[change]) for change in changes}
    whole = found["nothing"]
    return [
        {"changed": change, "fidelity": each.fidelity, "gain": each.fidelity - whole.fidelity}
        | {"tokens": 100 * (each.tokens / whole.tokens - 1)}
        for change, each in found.items()
    ]


def run(quick=False, seeds=SEEDS, processes=PROCESSES):
    changes, seeds, processes = (list(ABLATIONS)[:4], [0], 1) if quick else (list(ABLATIONS), seeds, processes)
    groups = gathered(partial(one_seed, changes), seeds, processes).groupby("changed", sort=False)
    changed = {
        "change in fidelity": groups["gain"].apply(with_interval),
        "change in tokens, %": groups["tokens"].apply(with_interval, 1),
    }
    return groups[["fidelity"]].agg(with_interval).join(pd.DataFrame(changed).drop("nothing"))
