"""Is the planted chain itself recovered? Simulated.

Noise-free chains of 2 to 4 steps among 40 primitives, half of them with a decoy. A chain is recovered if it has the
hidden chain's steps and gives the same outputs on 10 fresh pairs. Two steps that do not touch each other's words can
come in either order, and no pairs could say which. Exact asks for the order too. The search may use 200,000 tokens.
"""

from collections import Counter

from scipy.stats import binomtest

from benchmarks.planted import Planted
from benchmarks.planted_chains import attempt, fresh_fidelity
from benchmarks.seeds import PROCESSES, gathered

SEEDS = range(300, 330)


def box_for(seed):
    return Planted(seed, length=2 + seed % 3, decoy=seed % 2 == 1)


def is_recovered(box, workflow):
    return Counter(workflow.steps) == Counter(box.truth.steps) and fresh_fidelity(box, workflow) > 0.999


def one_seed(seed):
    found = attempt(box := box_for(seed), 200_000)
    row = {"recovered": is_recovered(box, found.workflow), "exact": found.workflow == box.truth, "tokens": found.tokens}
    return [row | {"chains": name} for name in (f"{box.length} steps", "all", "with a decoy")[: 2 + box.decoy]]


def run(quick=False, seeds=SEEDS, processes=PROCESSES):
    rows = gathered(one_seed, seeds[:1], 1) if quick else gathered(one_seed, seeds, processes)
    table = rows.groupby("chains").agg(
        seeds=("exact", "size"),
        recovered=("recovered", "sum"),
        exact=("exact", "sum"),
        median_tokens=("tokens", "median"),
    )
    counts = zip(table["recovered"], table["seeds"], strict=True)
    intervals = (binomtest(*each).proportion_ci(method="wilson") for each in counts)
    shares = [f"{low:.0%} to {high:.0%}" for low, high in intervals]
    return table.assign(share_recovered=shares).astype({"median_tokens": int})
