"""How long does a lookup take?

`result.pick` on a front of 1,000, beside Python's own `max`.

A server may pick a workflow for every request. The front here has 1,000 made-up entries on five objectives, which is 80
times what a search keeps. The peer is the line that a user would write: `max` over a list of tuples, already on the
common scale. Both must give the same entry. The first pick of an entry also builds its workflow, which takes longer and
is not timed.
"""

import time
from collections.abc import Callable
from operator import mul
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from moflow_nb.evaluation.entries import new_entry
from moflow_nb.evaluation.objectives import OBJECTIVES
from moflow_nb.front_ends.result import Result
from moflow_nb.workflows.workflow import Step, Workflow


def made_up_result(size: int, rng: np.random.Generator) -> Result:
    """A front on a sphere, so that no entry beats another."""
    points = np.abs(rng.standard_normal((size, 5)))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    points[:, 1], points[:, 2] = 10 ** (-2 - 3 * points[:, 1]), 10 ** (1 - 2 * points[:, 2])
    front = [
        new_entry(Workflow((Step(str(n)),)), dict(zip(OBJECTIVES, row, strict=True)), 1000)
        for n, row in enumerate(points)
    ]
    summary: Any = {"front": front, "baselines": [], "spent": 0, "notes": []}
    return Result(summary, Path(), stored={})


def run(quick: bool = False) -> pd.DataFrame:
    """Microseconds for one lookup: the median, and the middle 90%."""
    rng = np.random.default_rng(0)
    result, drawn = made_up_result(1000, rng), rng.dirichlet(np.ones(5), 20 if quick else 500).tolist()
    utilities, weights = result.lookup.utilities.T.tolist(), [dict(zip(OBJECTIVES, row, strict=True)) for row in drawn]
    ways: dict[str, Callable[[Any], object]] = {
        "pick": lambda w: result.pick(**w),
        "pick with two limits": lambda w: result.pick(at_least={"accuracy": 0.3}, at_most={"cost": 0.001}, **w),
        "Python's max": lambda w: result[
            max(range(1000), key=lambda n: sum(map(mul, w.values(), utilities[n], strict=False)))
        ],
    }
    picks = {name: [way(w) for w in weights] for name, way in ways.items()}
    assert picks["pick"] == picks["Python's max"]

    def microseconds(way: Callable[[Any], object], w: Any) -> float:
        start = time.perf_counter()
        way(w)
        return 1e6 * (time.perf_counter() - start)

    times = {name: np.percentile([microseconds(way, w) for w in weights], [50, 5, 95]) for name, way in ways.items()}
    return pd.DataFrame(times, ["median µs", "5%", "95%"]).T.rename_axis("lookup")
