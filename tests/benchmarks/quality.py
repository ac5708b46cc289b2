"""Quality per dollar: how much must each method spend before its regret falls to one point, or to half a point?

Only the default is measured here. It is set beside the saved curves of the peers and of release 0.1, which were taken
on the same seeds. A run also saves its own curves as `results/quality_curves.csv`, and a plot of all of them.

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
from benchmarks.folders import RELEASED, RESULTS
from benchmarks.methods import BUDGETS, default, unhinted
from benchmarks.problems import SEEDS
from benchmarks.readings import curves, measure
from benchmarks.seeds import PROCESSES

# The default needs a search for each budget, so it is run only over the range in which the curves fall.
DEFAULT_BUDGETS = {
    "cruxeval": BUDGETS[:7],
    "humaneval": BUDGETS[:8],
    "cruxeval_samples": BUDGETS[3:9],
    "simulated": [8, 32, 128, 512, 1024],
}
UNHINTED = "default, no hints"


def our_curves(problems=DEFAULT_BUDGETS, seeds=SEEDS, processes=1):
    """The default's curves on these problems."""
    readings = [
        measure(default, problem, seeds, DEFAULT_BUDGETS[problem], processes).assign(method="default")
        for problem in problems
    ]
    if "cruxeval" in problems:
        readings.append(measure(unhinted, "cruxeval", seeds, BUDGETS[:5], processes).assign(method=UNHINTED))
    return curves(pd.concat(readings))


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
    """Regret and hypervolume against spend, with 95% bands."""
    curve = curve[(curve["method"] != "Optuna") & (curve["spent"] > 0)]
    colours = {name: f"C{place}" for place, name in enumerate(sorted(set(curve["method"]) - {"default"}))}
    problems, lines = curve.groupby("problem"), {}
    figure = Figure(figsize=(9, 0.6 + 2.4 * len(problems)), dpi=80, layout="constrained")
    for pair, (problem, rows) in zip(figure.subplots(len(problems), 2, squeeze=False), problems, strict=True):
        pair[0].set_yscale("symlog", linthresh=1)
        for axes, name in zip(pair, ["regret", "hypervolume"], strict=True):
            for method, line in rows.groupby("method"):
                spent, mean, half = line["spent"], line[name], line[f"{name} ±"]
                colour, width = ("black", 2.2) if method == "default" else (colours[method], 1.2)
                (lines[method],) = axes.plot(spent, mean, ".-", color=colour, linewidth=width)
                axes.fill_between(spent, mean - half, mean + half, color=colour, alpha=0.1, linewidth=0)
            axes.set(xscale="log", xlabel="spend, % of asking every model everything", title=problem)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.grid(alpha=0.3)
        pair[0].yaxis.set_major_formatter("{x:g}")
        pair[0].set_ylabel("regret, points")
        pair[1].set_ylabel("relative hypervolume")
    figure.legend(lines.values(), lines, loc="outside upper center", ncols=4, frameon=False)
    return figure


def report(ours):
    """Save our curves and the plot, and return the ratios."""
    ours.to_csv(RESULTS / "quality_curves.csv", index=False, float_format="%.5g")
    plot(everyone := beside_the_others(ours)).savefig(RESULTS / "quality.png")
    return ratios(everyone)


def run(quick=False, processes=PROCESSES):
    """The spends that reach a regret of 1 and of 0.5 points. A quick run gives one point of one curve."""
    if quick:
        return curves(measure(default, "tiny", [0], [50]).assign(method="default"))
    return report(our_curves(processes=processes))
