"""A result, through each interface.

How long does each thing that one does with a result take, in Python, on the command line and in the widgets?

The small result is the demo's. The large one is a search of a simulated task with five objectives, whose front is as
long as a front can be. Each figure is the median of five, in milliseconds of wall time. A command is a new process. A
widget's time is the kernel's part alone: the trip through the browser comes on top.
"""

import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import moflow_nb as mf
from benchmarks.problems import simulated
from moflow_nb.front_ends.demo import demo_search
from moflow_nb.workflows.examples import Task


def large_search(run: str, progress: bool) -> None:
    problem = simulated(seed=7)
    budget = problem.full_price(np.arange(len(problem.examples)))
    mf.search(Task(problem.examples), problem.models, budget, roles=problem.roles, run=run, progress=progress)


def timings(search: Callable[..., object], repeats: int) -> dict[tuple[str, str], float]:
    """Milliseconds by interface and task, for the result of one search."""

    def timed(task: Callable[[], object], repeats: int = repeats) -> float:
        return 1000 * float(np.median(timeit.repeat(task, "gc.enable()", number=1, repeat=repeats)))

    with TemporaryDirectory() as folder:
        found = {("Python", "search, once"): timed(partial(search, run=folder, progress=False), 1)}
        result = mf.load(folder)
        tasks: dict[str, Callable[[], object]] = {"load": partial(mf.load, folder), "show": result._repr_html_}
        tasks |= {"pick": partial(result.pick, accuracy=0.7, cost=0.3), "explore": result.explore}
        found |= {("Python", name): timed(task) for name, task in tasks.items()}
        for name in ("front", "pick"):
            command = [str(Path(sys.executable).with_name("moflow")), name, folder]
            found["command line", name] = timed(partial(subprocess.run, command, check=True, capture_output=True))
        tabs = result.explore()
        for name, make in zip(tabs.titles, tabs.makers, strict=True):
            found["widgets", f"{name}: open"] = timed(make.__wrapped__)  # a tab keeps the view that it has made
            found["widgets", f"{name}: redraw"] = timed(make().set)
    return found


def run(quick: bool = False) -> pd.DataFrame:
    """Milliseconds for each task. A quick run has the small result alone."""
    searches: dict[str, Callable[..., object]] = {"small": demo_search} | ({} if quick else {"large": large_search})
    table = pd.DataFrame({f"{name}, ms": timings(each, 1 if quick else 5) for name, each in searches.items()})
    return table.round(1).rename_axis(["interface", "task"])
