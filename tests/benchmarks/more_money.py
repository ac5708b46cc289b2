"""Does more money ever give worse picks? Simulated, and recorded.

Default searches on planted tasks of 150 rows and 3 to 6 models, and on HumanEval, with budgets from 1% to 1,000% of
asking every model every row. Regret is as in `planted_regret.py` and `regret.py`. Where a budget is too little to
start, the cheapest model is served. Each budget is set against the smaller one that did best, paired by seed. It is
`worse` if the whole 95% interval of the difference is above zero.
"""

import pandas as pd

from benchmarks.seeds import PROCESSES, margin, with_interval
from benchmarks.tasks import regrets

SEEDS = range(12)
BUDGETS = {"small planted": (1, 10, 100, 1000), "humaneval": (1, 4, 16, 100, 1000)}


def against_less(readings):
    """A row for each budget of one problem."""
    regret, spent = (readings.pivot(index="seed", columns="budget", values=name) for name in ("regret", "spent"))
    for place, budget in enumerate(regret):
        row = {"budget, %": budget, "seeds": len(regret), "started": (spent[budget] > 0).sum()}
        row |= {"spent, %": spent[budget].mean(), "regret": with_interval(regret[budget])}
        if place:
            change = regret[budget] - regret[best := regret.iloc[:, :place].mean().idxmin()]
            row |= {"against, %": best, "change": with_interval(change), "worse": change.mean() > margin(change)}
        yield row


def run(quick=False, seeds=SEEDS, processes=PROCESSES):
    budgets, seeds, processes = ({"small planted": (1, 5)}, seeds[:1], 1) if quick else (BUDGETS, seeds, processes)
    return pd.DataFrame(
        {"problem": name} | row
        for name in budgets
        for row in against_less(regrets(name, seeds, budgets[name], processes))
    )
