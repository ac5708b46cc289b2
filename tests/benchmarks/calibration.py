"""Do the intervals cover the truth, do limits hold, and can a person read the front? Simulated.

One default search on each of 200 planted tasks, a third of them with all five objectives. The budget is drawn on a log
scale from 10 to 300% of asking every model every row, is cut to about 3,000 calls, and is doubled until the search
will start. The truth of an entry is its value on 10,000 fresh rows.

- `covered`: the share of the front's entries whose 90% interval holds the truth. The target is 85 to 95%.
- `limit met`: the share of picks under a limit that truly meet it. The target is 85%. The limits on an objective are
  spread evenly over the front's true values, and a little beyond both ends. A pick wants the lowest cost, or under a
  limit on cost the highest accuracy, so it presses against its limit. `at 0.5` takes the estimates as they are.
- `picked with room`: the share of limits for which a pick is made, of those that some entry truly clears by ten
  points, or for cost and latency by a factor of 1.5.

Intervals are 95%, from resampling whole tasks. `calibration_fronts.csv` has the sizes of fronts and of their checks.
"""

import numpy as np
import pandas as pd

import moflow_nb as mf
from benchmarks.planted_tasks import TWO, planted_task
from benchmarks.seeds import PROCESSES, share, spread
from moflow_nb.evaluation.entries import estimate_interval
from moflow_nb.evaluation.objectives import LOG_SCALES

SEEDS, MOST_CALLS, LIMITS, FEW_ROWS = range(200), 3000, 12, 100
ROOM, ROOM_FACTOR = 0.1, 1.5


def searched(seed, **fixed):
    """A planted task, and its result."""
    task = planted_task(seed, **{"objectives": TWO if seed % 3 else None} | fixed)
    budget = min(10 * 30 ** np.random.default_rng([seed, 3]).random(), 100 * MOST_CALLS / task.rows / task.models)
    while not (result := task.search(budget)):
        budget *= 2
    return task, result


def misses(task, result):
    """For each entry and objective, the side of the interval on which the truth lies."""
    for place, entry in enumerate(result.front):
        for name, truth in task.truth(result[place].workflow, list(entry["objectives"])).items():
            low, high = estimate_interval(entry, name)
            below, above = truth < low * (1 - 1e-6), truth > high * (1 + 1e-6)
            yield {"objective": name, "covered": not (below or above), "too high": below, "too low": above}


def picks(task, result, name, rng):
    """What becomes of limits on one objective."""
    truths = np.array([task.truth(result[place].workflow, [name])[name] for place in range(len(result.front))])
    # On this scale higher is better, and a unit is the room.
    ceiling = name in LOG_SCALES
    levels = -np.log(truths) / np.log(ROOM_FACTOR) if ceiling else truths / ROOM
    low, high = levels.min() - 1.5, levels.max() + 0.5
    low, high = (low, high) if ceiling else (max(low, 0), min(high, 1 / ROOM))
    for level in low + (high - low) * (np.arange(LIMITS) + rng.random()) / LIMITS:
        limit = {"at_most": {name: ROOM_FACTOR**-level}} if ceiling else {"at_least": {name: level * ROOM}}
        met = {}
        for column, sure in {"limit met": {}, "limit met at 0.5": {"confidence": 0.5}}.items():
            try:
                picked = result.pick(**{"accuracy" if name == "cost" else "cost": 1}, **limit, **sure)
            except mf.MoflowError:
                continue
            met[column] = levels[result.front.index(picked.entry)] >= level
        yield {"objective": name} | met | ({"picked with room": "limit met" in met} if levels.max() > level + 1 else {})


def one_seed(seed):
    """Rows for the intervals and limits, and rows for the entries of the front."""
    (task, result), rng = searched(seed), np.random.default_rng([seed, 4])
    names, size = list(result.front[0]["objectives"]), f"{'under' if task.rows < FEW_ROWS else 'from'} {FEW_ROWS} rows"
    checks = [*misses(task, result), *(row for name in names for row in picks(task, result, name, rng))]
    entries = [
        {"objectives": len(names), "searched": entry["examples"], "held": entry["held_out_examples"].get("accuracy", 0)}
        for entry in result.front
    ]
    return [pd.DataFrame(rows).assign(seed=seed, size=size) for rows in (checks, entries)]


def shares(rows):
    columns = ["covered", "too high", "too low", "limit met", "limit met at 0.5", "picked with room"]
    rows = rows.reindex(columns=["seed", *columns])
    counts = {"tasks": rows["seed"].nunique(), "entries": rows["covered"].count(), "picks": rows["limit met"].count()}
    return counts | {f"{column}, %": share(rows, column) for column in columns}


def fronts(entries):
    sizes = entries.groupby("seed").size()
    return {
        "tasks": len(sizes),
        "median front": sizes.median(),
        "largest front": sizes.max(),
        "median search rows an entry": entries["searched"].median(),
        "median held-out rows an entry": entries["held"].median(),
        "under 10 held-out rows, %": 100 * (entries["held"] < 10).mean(),
    }


def run(quick=False, seeds=SEEDS, processes=PROCESSES, folder=None):
    found = spread(one_seed, seeds[:1], 1) if quick else spread(one_seed, seeds, processes)
    checks, entries = (pd.concat(each, ignore_index=True) for each in zip(*found, strict=True))
    sizes = pd.DataFrame({key: fronts(rows) for key, rows in entries.groupby(["objectives", "size"])}).T
    if folder:
        sizes.rename_axis(["objectives", "size"]).to_csv(folder / "calibration_fronts.csv", float_format="%.4g")
    print(sizes.to_string(float_format="{:.4g}".format))
    parts = [*checks.groupby("objective", sort=False), *checks.groupby("size"), ("all", checks)]
    return pd.DataFrame({name: shares(rows) for name, rows in parts}).T.rename_axis("of")
