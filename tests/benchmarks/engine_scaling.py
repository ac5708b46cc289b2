"""How the engine scales.

The time and memory of 1,000, 10,000 and 100,000 iterations, with five objectives.

The problem is a tree of 16 million leaves with a random reward on each edge. It is searched in two ways: by whole
episodes, as `plan` does, and by one estimate an iteration with progressive widening, as a workflow search does. Each
search runs once, in a new process, and keeps its whole trace. Time is CPU time. The ratios are to a tenth of the
iterations; for memory, of what was added since the start.

The targets are ratios of at most 12, and 500 MB for the whole process. Memory follows the number of states, and a whole
episode adds several, so deep problems need more. The time of an iteration grows with the depth of the tree and the size
of its sets.
"""

import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
import psutil

from moflow_nb.algorithms.momdp import Outcome
from moflow_nb.algorithms.red_black_colouring import progressive_widening
from moflow_nb.algorithms.tree import Tree


class RandomTree:
    """A tree too large to write out. A state is a node's number, in breadth-first order."""

    def __init__(self, depth: int = 12, objectives: int = 5, branching: int = 4, seed: int = 0) -> None:
        self.objectives, self.start = [f"objective {n + 1}" for n in range(objectives)], 0
        self.bounds = (np.zeros(objectives), np.full(objectives, depth))
        self.branching, self.inner = branching, (branching**depth - 1) // (branching - 1)
        self.rewards = np.random.default_rng(seed).random((65_537, objectives))

    def actions(self, state: int) -> Sequence[int]:
        return range(self.branching if state < self.inner else 0)

    def outcomes(self, state: int, action: int) -> list[Outcome]:
        after = self.branching * state + action + 1
        return [Outcome(1, after, self.rewards[hash((after,)) % len(self.rewards)])]


def grow(way: str, stops: Sequence[int]) -> list[dict[str, Any]]:
    """One search's time, memory and size at each stop."""
    options: dict[str, Any] = {}
    if way == "estimates":
        options = {"backup": "optimistic", "colouring": progressive_widening(), "evaluate": lambda *_: np.zeros(5)}
    problem, process, rows = RandomTree(), psutil.Process(), []
    warm, tree = (Tree(problem, rng=np.random.default_rng(0), **options) for _ in range(2))
    for _ in range(10):
        warm.iterate()  # lazy imports would flatter the first ratio
    start, base = time.process_time(), process.memory_info().rss
    for stop in stops:
        while tree.iterations < stop:
            tree.iterate()
        seconds, memory = time.process_time() - start, process.memory_info().rss
        rows.append(
            {"way": way, "iterations": stop, "front": len(tree.front), "states": len(tree.states), "seconds": seconds}
            | {"process MB": memory / 1e6, "added MB": (memory - base) / 1e6}
        )
    return rows


def run(quick: bool = False) -> pd.DataFrame:
    """Time and memory by way of searching and iterations. The quick form stays in this process."""
    ways = ["episodes", "estimates"]
    if quick:
        searches = [grow(way, [30, 300]) for way in ways]
    else:
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            searches = list(pool.map(grow, ways, [[1_000, 10_000, 100_000]] * 2))
    table = pd.DataFrame(row for rows in searches for row in rows).set_index(["way", "iterations"])
    before = table.groupby("way").shift()
    table["time ratio"] = table["seconds"] / before["seconds"]
    table["memory ratio"] = table["added MB"] / before["added MB"]
    return table
