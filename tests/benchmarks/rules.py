"""Do the tree's rules matter in the default presets? Simulated.

One rule is changed at a time. A search has a planted task of 150 rows, and the money to ask every model every row
once. A reconstruction has a noise-free chain of 2 to 4 steps among 40 primitives, and 30,000 tokens.

`tried differs` is the share of the workflows measured with either rule that were not measured with both. Any change
sends a search down another path, so the row for another seed shows how far chance alone goes. The loss is a search's
regret in points, or the points of fidelity that a reconstruction lacks on fresh pairs. Its change is paired by task.
Intervals are 95%.
"""

from functools import partial

import pandas as pd

from benchmarks.chain_recovery import box_for, is_recovered
from benchmarks.planted import PER_TOKEN
from benchmarks.planted_chains import PAIRS, fresh_fidelity, reconstructed
from benchmarks.seeds import PROCESSES, gathered, with_interval
from benchmarks.tasks import task_for
from moflow_nb.algorithms.red_black_colouring import red_black

SEEDS, BUDGET, TOKENS = range(10), 100, 30_000


def at_random(node, children, preference):
    return {"nothing": [0] * len(children)}


CHANGES = {
    "nothing": {},
    "the seed": {"seed": 10**6},
    "selection: at random": {"selection": at_random},
    "selection: contextual zooming": {"selection": "czt"},
    "backup: scalar mean": {"backup": "scalar"},
    "colouring: always wider": {"colouring": lambda node, scores: True},
    "colouring: Red-Black": {"colouring": red_black()},
}


def search(seed, changes):
    task = task_for("small planted", seed)
    for options in changes:
        result = task.search(BUDGET, **options)
        yield set(result.tried["workflow"]), {"loss": task.regret(result)}


def reconstruction(seed, changes):
    box = box_for(seed)
    for options in changes:
        result = reconstructed(box, box.pairs(PAIRS), TOKENS * PER_TOKEN, **options)
        best = result[0].workflow
        figures = {"loss": 100 * (1 - fresh_fidelity(box, best)), "recovered": is_recovered(box, best)}
        yield set(result.tried["workflow"]), figures


def one_seed(names, seed):
    rows = []
    for job in (search, reconstruction):
        (usual, base), *_ = found = list(job(seed, [CHANGES[name] for name in names]))
        for name, (tried, figures) in zip(names, found, strict=True):
            effects = {
                "differs": 100 * len(tried ^ usual) / len(tried | usual),
                "change": figures["loss"] - base["loss"],
            }
            rows.append({"job": job.__name__, "changed": name, "tried": len(tried)} | figures | effects)
    return rows


def run(quick=False, seeds=SEEDS, processes=PROCESSES):
    names, seeds, processes = (list(CHANGES)[::4], seeds[:1], 1) if quick else (list(CHANGES), seeds, processes)
    groups = gathered(partial(one_seed, names), seeds, processes).groupby(["job", "changed"], sort=False)
    columns = {
        "tasks": groups.size(),
        "tried": groups["tried"].mean().round(),
        "tried differs, %": groups["differs"].apply(with_interval, 0),
        "loss": groups["loss"].apply(with_interval),
        "change in loss": groups["change"].apply(with_interval),
        "recovered": groups["recovered"].apply(lambda found: "" if found.isna().all() else int(found.sum())),
    }
    return pd.DataFrame(columns)
