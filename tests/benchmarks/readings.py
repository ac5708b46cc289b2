"""From a method's readings on each seed to its mean curve. Intervals are 95%, over seeds.

For each budget, a peer keeps the setting that gave it the lowest mean regret. "Optuna" also chooses its sampler so.
"""

from functools import partial

import pandas as pd

from benchmarks.methods import BUDGETS
from benchmarks.regret import split_for
from benchmarks.seeds import gathered, margin


def one_seed(method, problem, budgets, seed):
    split = split_for(problem, seed)
    return [
        {"problem": problem, "seed": seed, "setting": setting, "budget": float(budget), "spent": spent}
        | {"regret": split.regrets(served).mean(), "hypervolume": split.hypervolume(served)}
        for budget, spent, served, setting in method(split, budgets)
    ]


def measure(method, problem, seeds, budgets=BUDGETS, processes=1):
    """A row for each of a method's readings."""
    return gathered(partial(one_seed, method, problem, budgets), seeds, processes)


def in_hindsight(readings):
    """Only the readings of each method's best setting for each problem and budget."""
    samplers = readings[readings["method"].str.startswith("Optuna ")]
    everyone = pd.concat([readings, samplers.assign(method="Optuna")], ignore_index=True)
    everyone["sampler"] = [*readings["method"], *samplers["method"]]
    cell = ["problem", "method", "budget"]
    means = everyone.groupby([*cell, "sampler", "setting"], as_index=False)[["regret"]].mean()
    return everyone.merge(means.loc[means.groupby(cell)["regret"].idxmin()].drop(columns="regret"))


def curves(readings):
    """Mean regret and hypervolume by problem, method and budget."""
    figures = {"seeds": ("seed", "size"), "setting": ("setting", "first"), "spent": ("spent", "mean")}
    for name in readings.columns.intersection(["regret", "hypervolume"]):
        figures |= {name: (name, "mean"), f"{name} ±": (name, margin)}
    return in_hindsight(readings).groupby(["problem", "method", "budget"], as_index=False).agg(**figures)


def cells(curve):
    """Each regret with its interval, as text."""
    return curve["regret"].map("{:.2f}".format) + curve["regret ±"].map(" ±{:.2f}".format)


def summary(curve):
    """Curves as a table, with a column for each budget."""
    table = curve.assign(cell=cells(curve)).pivot(index=["problem", "method"], columns="budget", values="cell")
    return table.fillna("").rename(columns="{:g}%".format)
