"""`quality` on the problems that take longer. Recorded, and simulated.

They are repeated samples of CRUXEval, the simulator with five objectives, and CRUXEval with "no hints": default
settings, on models that answer any prompt as a server would, so that it costs money to learn that roles do nothing.
"""

import pandas as pd

from benchmarks.methods import unhinted
from benchmarks.problems import SEEDS
from benchmarks.quality import UNHINTED, our_curves, report
from benchmarks.readings import curves, measure
from benchmarks.seeds import PROCESSES

BUDGETS = {"cruxeval_samples": (4, 16, 64), "simulated": (8, 32, 128, 512)}


def run(quick=False, seeds=SEEDS, processes=PROCESSES, folder=None):
    budgets, seeds, processes = ({"simulated": (8,)}, seeds[:1], 1) if quick else (BUDGETS, seeds, processes)
    no_hints = measure(unhinted, "cruxeval", seeds, (0.5,) if quick else (0.5, 2, 8), processes).assign(method=UNHINTED)
    return report(pd.concat([our_curves(budgets, seeds, processes), curves(no_hints)]), folder, "quality_elsewhere")
