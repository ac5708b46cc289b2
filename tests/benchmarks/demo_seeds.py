"""Does the demo tell the same story on every seed? Recorded replies of real models, to model-written tickets.

A seed decides the split into 210 search rows and 90 held-out rows, and the search's own draws. All seeds share the same
300 rows and replies, so they are not independent tests.

An estimate's 90% interval is for the true value, and a held-out figure has noise of its own. So the two `agree` if they
differ by at most 1.645 standard errors of their difference, which should happen 90% of the time. `inside` ignores the
held-out figure's noise, and should therefore be well under 90%.
"""

import math
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.seeds import PROCESSES, spread
from moflow_nb.evaluation.entries import estimate_interval, is_one_call, stabilised, standard_error
from moflow_nb.front_ends.demo import demo_search

SEEDS = range(20)


def agreement(entry, name):
    held, (low, high) = entry["held_out"][name], estimate_interval(entry, name)
    below, above = (stabilised(name, end) for end in entry["intervals"][name])
    error = math.hypot(standard_error(entry, name), (above - below) / (2 * 1.96))
    gap = abs(stabilised(name, held) - stabilised(name, entry["objectives"][name]))
    return {"agree": gap <= 1.645 * error, "inside": low <= held <= high}


def one_seed(seed):
    """Rows of a figure's name and one reading of it."""
    with TemporaryDirectory() as folder:
        result = demo_search(seed=seed, run=folder, progress=False)
    best = result.pick(accuracy=1).entry
    baseline = next(each for each in result.baselines if each["workflow"] == result.summary["details"]["baseline"])
    rows = [
        ("most accurate: estimate", best["objectives"]["accuracy"]),
        ("most accurate: held out", best["held_out"]["accuracy"]),
        ("most accurate: held out at least 85%", best["held_out"]["accuracy"] >= 0.85),
        ("most accurate: held-out rows", best["held_out_examples"]["accuracy"]),
        *((f"most accurate: {key}", value) for key, value in agreement(best, "accuracy").items()),
        ("baseline: held out", baseline["held_out"]["accuracy"]),
        ("front: has a workflow of several calls", not all(map(is_one_call, result.front))),
    ]
    for entry in result.front:
        for name in entry["held_out"]:
            rows += [(f"front, {name}: {key}", value) for key, value in agreement(entry, name).items()]
    return rows


def run(quick=False, seeds=SEEDS, processes=PROCESSES):
    found = spread(one_seed, seeds[:1], 1) if quick else spread(one_seed, seeds, processes)
    readings = pd.DataFrame([row for rows in found for row in rows], columns=["figure", "value"])
    return readings.astype({"value": float}).groupby("figure", sort=False)["value"].agg(["count", "mean", "min", "max"])
