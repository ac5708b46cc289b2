"""Who finds a planted chain, for how many tokens? Simulated.

Each seed plants a chain of 2 to 5 steps among 40 primitives, and a tenth of the words that a step writes come out at
random. A third of the seeds have a decoy, and in another third a role is missing from the library. Each method gets 20
pairs and a number of tokens, and names one chain. Its fidelity is measured on 10 fresh pairs, at no charge. The hidden
chain's own fidelity is the ceiling. Intervals are 95%, over seeds; "behind the default" is paired by seed.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

import moflow_nb as mf
from benchmarks.chain_peers import beam_chains, optuna_chains, peer, random_chains
from benchmarks.planted import PER_TOKEN, Planted
from benchmarks.scratch_runs import in_scratch
from benchmarks.seeds import PROCESSES, gathered, with_interval
from moflow_nb.evaluation.similarity import sfe

SEEDS, PAIRS = range(20), 20
PLENTY = 10**7  # tokens: the paper's preset stops after its 20 iterations


class Attempt(NamedTuple):
    workflow: mf.Workflow
    fidelity: float
    tokens: float


def box_for(seed):
    return Planted(seed, length=2 + seed % 4, noise=0.1, decoy=seed % 3 == 1, missing=seed % 3 == 2)


def fresh_fidelity(box, workflow):
    scores = [sfe(box.output(workflow, pair["input"]), pair["output"]).score for pair in box.pairs(10, 100)]
    return float(np.mean(scores))


def reconstructed(box, pairs, usd, tools=True, **options):
    """A reconstruction of a black box. `options` go to `reconstruct`."""
    library = {name: role if tools else role | {"tools": []} for name, role in box.library.items()}
    fixed = {"primitives": library, "holdout": 0, "propose": False, "seed": box.seed}
    return in_scratch(mf.reconstruct, pairs, box.simulators, usd, **fixed | options)


def ours(*given, **options):
    """The most faithful chain, and what was spent."""
    found = reconstructed(*given, **options)
    return found[0].workflow, found.spent


def attempt(box, tokens, method=ours, **options):
    """Run a method on one black box."""
    workflow, usd = method(box, box.pairs(PAIRS), tokens * PER_TOKEN, **options)
    return Attempt(workflow, fresh_fidelity(box, workflow), usd / PER_TOKEN)


PEERS = {"random": random_chains, "beam": beam_chains, "Optuna": optuna_chains}


def one_seed(allowances, seed):
    box = box_for(seed)
    published = attempt(box, PLENTY, preset="paper")
    quarter = attempt(box, published.tokens / 4)
    found = [("default", "a quarter of the paper's", quarter, quarter), ("paper", "20 iterations", published, quarter)]
    for tokens in allowances:
        default = attempt(box, tokens)
        others = {name: attempt(box, tokens, partial(peer, chains)) for name, chains in PEERS.items()}
        found += [(name, f"{tokens:,}", each, default) for name, each in {"default": default, **others}.items()]
    ceiling = Attempt(box.truth, fresh_fidelity(box, box.truth), 0)
    return [
        {"method": name, "tokens allowed": allowed, "tokens": each.tokens, "fidelity": each.fidelity}
        | {"gap": default.fidelity - each.fidelity}
        for name, allowed, each, default in [*found, ("the hidden chain", "", ceiling, ceiling)]
    ]


def run(quick=False, seeds=SEEDS, processes=PROCESSES, allowances=(10_000, 40_000)):
    if quick:
        seeds, processes, allowances = [0], 1, [1500]
    groups = gathered(partial(one_seed, allowances), seeds, processes).groupby(["method", "tokens allowed"], sort=False)
    columns = {"tokens used": groups["tokens"].mean().round(), "fidelity": groups["fidelity"].apply(with_interval)}
    behind = groups["gap"].apply(lambda gaps: with_interval(gaps) if gaps.any() else "")
    return pd.DataFrame(columns | {"behind the default": behind})
