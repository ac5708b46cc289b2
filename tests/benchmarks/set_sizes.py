"""Set sizes, and what a cap loses.

How large do a node's sets grow with depth, and how much hypervolume does a cap on them cost?

Each row is the mean of five random MOMDPs, with three states a layer and two actions a state, searched by the expected
backup until nothing is left. `points` is the size of the root's set with no cap, and `hull` is that of the exact hull.
With chance, `points` can fall with depth, because a sum of more than 200 points keeps only its hull.

A loss is the share of the uncapped front's hypervolume that a search with that cap does not reach, in per cent, with a
95% margin. Volumes are measured from the uncapped front's worst value in each objective, less a tenth of its range.
That is a hard test: from the problem's lower bound, every loss would look smaller. A loss can be negative where the cap
keeps dents that the hull would drop.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from moflow_nb.algorithms.hull_backups import expected
from moflow_nb.algorithms.momdp import solve
from moflow_nb.algorithms.pareto import hypervolume
from moflow_nb.algorithms.planning import plan
from moflow_nb.algorithms.problems import random_momdp
from moflow_nb.lab.comparison import margin

CAPS = (8, 32, 128)
# By the outcomes of an action, and the objectives.
DEPTHS = {(1, 2): (4, 8, 16), (1, 5): (4, 8, 12), (2, 2): (2, 4, 6), (2, 5): (2, 3, 4)}


def measure(seed: int, **shape: Any) -> dict[str, float]:
    """The sizes of one problem's front and hull, and the loss at each cap."""
    problem = random_momdp(seed, **shape)
    front = plan(problem, iterations=10_000).front
    reference = front.min(axis=0) - np.maximum(np.ptp(front, axis=0), 1e-3) / 10
    row, volume = {"points": float(len(front)), "hull": len(solve(problem))}, hypervolume(front, reference)
    for cap in CAPS:
        capped = plan(problem, backup=partial(expected, cap=cap), iterations=10_000).front
        row[f"loss at {cap}"] = 100 * (1 - hypervolume(capped, reference) / volume)
    return row


def run(quick: bool = False) -> pd.DataFrame:
    """Sizes and losses by outcomes of an action, objectives and depth."""
    shapes = [
        {"outcomes": outcomes, "objectives": objectives, "depth": depth}
        for (outcomes, objectives), depths in DEPTHS.items()
        for depth in depths[: 1 if quick else None]
    ]
    rows = pd.DataFrame(shape | measure(seed, **shape) for shape in shapes for seed in range(2 if quick else 5))
    groups = rows.groupby(["outcomes", "objectives", "depth"])
    table = groups.mean()
    for cap in CAPS:
        table.insert(list(table).index(f"loss at {cap}") + 1, f"± at {cap}", groups[f"loss at {cap}"].agg(margin))
    return table
