"""Quality per dollar: regret against spend, on CRUXEval, HumanEval and two pipelines. Recorded.

Only the default is measured here. It is set beside the saved curves of the peers and of release 0.1, which were taken
on the same seeds. `regret.py` and `pipeline_table.py` define regret. A run also saves its own curves, a plot of all of
them, and in `quality_ratios.csv` how much each method must spend before its regret falls to one point, or half a point.

A spend is read off the mean curve, between the last reading above the level and the first at or below it, on a log
scale. A curve that starts below the level is charged its first reading's spend. Where the other method never gets
there, the level is the best regret that it does reach. A ratio of 0 means that the default never reached the level.
A ratio's interval comes from shifting each whole curve by a normal draw of its standard errors. The two curves are
drawn apart, although they share their seeds, so the interval is on the wide side.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks import peer_curves
from benchmarks.folders import RELEASED
from benchmarks.problems import SEEDS
from benchmarks.readings import cells, curves
from benchmarks.seeds import PROCESSES
from benchmarks.tasks import regrets

# The default needs a search for each budget, so it is run only at a few, over the range in which the curves fall.
BUDGETS = {"cruxeval": (0.5, 2, 8), "humaneval": (1, 4, 16), "hotpotqa": (1, 2, 4, 8), "gpqa": (2, 4, 8)}
UNHINTED = "default, no hints"


def our_curves(budgets, seeds, processes):
    """The default's curves on some problems."""
    readings = [regrets(problem, seeds, each, processes) for problem, each in budgets.items()]
    return curves(pd.concat(readings).assign(method="default", setting=""))


def beside_the_others(ours):
    """Our curves, with those of release 0.1 and of the peers on the same problems."""
    released = pd.read_csv(RELEASED / "quality_curves.csv")
    released["method"] = released["method"].str.replace("default", "release 0.1")
    everyone = pd.concat([ours, released, peer_curves.saved()], ignore_index=True)
    return everyone[everyone["problem"].isin(ours["problem"])]


def spend_to_reach(level, spent, regret):
    """Where a curve first falls to a level; infinity if it never does."""
    if not (regret <= level).any():
        return np.inf
    if not (first := int(np.argmax(regret <= level))):
        return float(spent[0])
    return float(np.exp(np.interp(level, regret[[first, first - 1]], np.log(spent[[first, first - 1]]))))


def compare(ours, theirs, level):
    """Two curves of one problem, compared at a level of regret."""
    both = ours.merge(theirs, on="budget")
    worse = both["budget"][both["regret_x"] - both["regret_y"] > np.hypot(both["regret ±_x"], both["regret ±_y"])]
    arrays = [each.loc[each["spent"] > 0, ["spent", "regret", "regret ±"]].to_numpy().T for each in (ours, theirs)]

    def spends(shifts):
        mine, other = ((spent, mean + z * half / 1.96) for (spent, mean, half), z in zip(arrays, shifts, strict=True))
        reached = max(level, other[1].min())
        return reached, spend_to_reach(reached, *mine), spend_to_reach(reached, *other)

    reached, our_spend, their_spend = spends([0, 0])
    _, our_draws, their_draws = np.array([*map(spends, np.random.default_rng(0).normal(size=(500, 2)))]).T
    low, high = np.quantile(their_draws / our_draws, [0.025, 0.975])
    return (
        {"regret": level, "compared at": reached, "its spend %": their_spend, "our spend %": our_spend}
        | {"ratio": their_spend / our_spend, "low": low, "high": high}
        | {"ours is worse at %": " ".join(f"{budget:g}" for budget in worse)}
    )


def ratios(curve, levels=(1, 0.5)):
    """How many times more each other method spends than ours, and the budgets at which ours is clearly worse."""
    lines = dict(list(curve.groupby(["problem", "method"])))
    return pd.DataFrame(
        {"ours": ours, "problem": problem, "method": method} | compare(lines[problem, ours], theirs, level)
        for ours in ("default", UNHINTED)
        for (problem, method), theirs in lines.items()
        if (problem, ours) in lines and method not in ("default", UNHINTED)
        for level in levels
    )


def plot(curve):
    """Regret against spend, with 95% bands."""
    curve = curve[~curve["method"].str.startswith("Optuna ") & curve["spent"].between(1e-9, 2000)]
    colours = {name: f"C{place}" for place, name in enumerate(sorted(set(curve["method"]) - {"default"}))}
    problems, lines = curve.groupby("problem"), {}
    figure = Figure(figsize=(9, 0.7 + 2.8 * (rows := (len(problems) + 1) // 2)), dpi=80, layout="constrained")
    for place, (problem, methods) in enumerate(problems, 1):
        axes = figure.add_subplot(rows, 2, place)
        axes.set_yscale("symlog", linthresh=1)
        for method, line in methods.groupby("method"):
            spent, mean, half = line["spent"], line["regret"], line["regret ±"]
            colour, width = ("black", 2.2) if method == "default" else (colours[method], 1.2)
            (lines[method],) = axes.plot(spent, mean, ".-", color=colour, linewidth=width)
            axes.fill_between(spent, mean - half, mean + half, color=colour, alpha=0.1, linewidth=0)
        axes.set(xscale="log", xlabel="spend, % of asking everything once", ylabel="regret, points", title=problem)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3)
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    return figure


def side_by_side(curve):
    """Regret at our budgets, and whether ours is worse than the release's or matrix UCB's beyond the interval."""
    ours = curve[curve["method"].isin(["default", UNHINTED])].set_index(["problem", "budget", "method"])
    table = pd.DataFrame({"seeds": ours["seeds"], "spent": ours["spent"], "regret": cells(ours), "worse than": ""})
    for method in ("release 0.1", "matrix UCB", "Optuna"):
        keys = [(*at, name.replace("default", method) if "release" in method else method) for *at, name in ours.index]
        theirs = curve.set_index(ours.index.names).reindex(keys).set_axis(ours.index)
        table.insert(len(table.columns) - 1, method, cells(theirs).where(theirs["regret"].notna(), ""))
        worse = ours["regret"] - theirs["regret"] > np.hypot(ours["regret ±"], theirs["regret ±"])
        table.loc[worse, "worse than"] += f"{method}; "
    return table.assign(**{"worse than": table["worse than"].str.rstrip("; ")})


def report(ours, folder, name):
    """Save our curves, the ratios of spend and the plot, if there is a folder; and return the regrets."""
    everyone = beside_the_others(ours)
    if folder:
        ours.to_csv(folder / f"{name}_curves.csv", index=False, float_format="%.5g")
        ratios(everyone).to_csv(folder / f"{name}_ratios.csv", index=False, float_format="%.5g")
        plot(everyone).savefig(folder / f"{name}.png")
    return side_by_side(everyone)


def run(quick=False, seeds=SEEDS, processes=PROCESSES, folder=None):
    budgets, seeds, processes = ({"gpqa": (2,)}, seeds[:2], 1) if quick else (BUDGETS, seeds, processes)
    return report(our_curves(budgets, seeds, processes), folder, "quality")
