"""What a search spends to reach 95% on the small model of house_tickets.py, beside gepa. Scripted models.

A seed's search is run afresh on each budget of a ladder. It reaches the goal if its most accurate entry on the small
model alone, by its own estimates, gets 95% of the test rows. We are charged all that was spent, the held-out check
included, on the first budget that reaches it and whose next one does too, so that one lucky rung does not count.
gepa's readings are those that house_rules_gepa saved. In a geometric mean, a seed that fails counts as MOST_USD.
"""

import math
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.folders import RESULTS
from benchmarks.house_tickets import GOAL, INSTRUCTION, MOST_USD, House
from benchmarks.scratch_runs import search_within
from benchmarks.seeds import gathered, margin

BUDGETS = [MOST_USD / 2 ** (rung / 2) for rung in reversed(range(13))]
OURS = {"moflow-nb, accuracy and cost": {"objectives": ["accuracy", "cost"]}, "moflow-nb, all defaults": {}}


def best_on(result, model):
    """The entry with the best estimate among those that use one model alone; None if there is none."""
    alone = [flow for flow in result if {step.model for step in flow.workflow.steps} == {model}]
    return max(alone, key=lambda flow: (flow.objectives["accuracy"], -flow.objectives["cost"]), default=None)


def spend_to_goal(house, budgets, options):
    """Dollars, or infinity if it does not get there."""
    first = math.inf
    for usd in budgets:
        result = search_within(house.rows, house.models, usd, instruction=INSTRUCTION, seed=house.seed, **options)
        accuracy = house.accuracy(flow) if result and (flow := best_on(result, "small")) else 0
        print(f"seed {house.seed}, {options or 'all defaults'}, ${usd:.4f}: {accuracy:.1%}", flush=True)
        if accuracy < GOAL:
            first = math.inf
        elif first < math.inf:
            break
        else:
            first = result.spent
        house.requests.clear()
    return first


def one_seed(budgets, seed):
    return [{"method": name, "seed": seed, "usd": spend_to_goal(House(seed), budgets, OURS[name])} for name in OURS]


def run(quick=False, seeds=range(20), processes=1):
    ours = gathered(partial(one_seed, BUDGETS[:1] if quick else BUDGETS), seeds[:1] if quick else seeds, processes)
    peer = pd.read_csv(RESULTS / "house_rules_gepa.csv").assign(method="gepa")
    usd = pd.concat([ours, peer]).pivot(index="seed", columns="method", values="usd")
    logs = np.log(usd.clip(upper=MOST_USD))
    ratios = logs.sub(logs["gepa"], axis=0)  # of the same seeds only
    figures = {"evidence": "scripted", "seeds": usd.count(), "reached": np.isfinite(usd).sum()}
    figures |= {"median usd": usd.median(), "geometric mean usd": np.exp(logs.mean())}
    for name, side in {"of gepa's": 0, "95% from": -1, "to": 1}.items():
        figures[name] = np.exp(ratios.mean() + side * ratios.apply(margin))
    return pd.DataFrame(figures)
