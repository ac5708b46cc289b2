"""Searches whose answer is known, because the models are scripted. Simulated.

There are four kinds. Seed 0 of each is its plainest case, and every other seed draws the sizes, prices and skills.
Each search has default settings but for its objectives, no proposer, and ample money.

- `pipeline`: the user includes a pipeline on the most expensive model, and only one step needs that. The cheapest
  assignment that is always right should be served, and estimated near 100%.
- `prompt`: the user includes a prompt that works on any model above some size. The cheapest such should be served.
- `part marks`: each model fills a known share of an answer's fields. Every model that is best at its price should be on
  the front, within three points of its true score.
- `consistency`: a model is sure of some rows, and guesses at the rest; in half the cases it is never right. The front
  should say how often it repeats a right answer, and not fill with votes that gain nothing.
"""

import itertools
import re
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

import moflow_nb as mf
from benchmarks.scratch_runs import in_scratch
from benchmarks.seeds import PROCESSES, gathered
from moflow_nb.evaluation.entries import bound

SEEDS = range(10)


class Case(NamedTuple):
    rows: list
    models: list
    options: dict
    fault: Callable  # what is wrong with a result, or ""


def scripted(reply, prices):
    """Models `m0`, `m1` and so on. `reply` takes a model's number, the row's number and the whole prompt."""

    def model(number, usd):
        def answer(messages):
            prompt = "\n".join(message["content"] for message in messages)
            return reply(number, int(re.findall(r"Case (\d+)", prompt)[-1]), prompt)

        return mf.function_model(answer, name=f"m{number}", price=mf.Price(usd, 8 * usd), timed=False)

    return [model(*each) for each in enumerate(prices)]


def ladder(rng, count):
    """Prices that rise by a factor of 3 to 8."""
    return (0.05 * np.cumprod([1, *rng.uniform(3, 8, count - 1)])).tolist()


def luck(*causes):
    return np.random.default_rng(zlib.crc32(repr(causes).encode())).random()


def labelled(count):
    return [{"input": f"Case {row}", "target": f"C{row % 7}"} for row in range(count)]


def serves(steps):
    """The fault of a result that does not serve these steps, estimated near 100%, to one who wants accuracy first."""

    def fault(result):
        picked = result.pick(accuracy=0.9, cost=0.1)
        if [(step.model, step.role) for step in picked.workflow.steps] != steps or picked.workflow.most_calls > len(
            steps
        ):
            return f"served {picked}, not {' → '.join(model for model, _ in steps)}"
        return f"estimated at {accuracy:.0%}" if (accuracy := picked.objectives["accuracy"]) < 0.95 else ""

    return fault


def pipeline(seed):
    rng = np.random.default_rng([seed, 1])
    rows, length, prices = int(rng.integers(60, 200)), int(rng.integers(2, 5)), ladder(rng, rng.integers(2, 5))
    hard, needed, weak = rng.integers(length), rng.integers(1, len(prices)), rng.uniform(0.2, 0.7)
    if not seed:
        rows, length, prices, hard, needed, weak = 100, 3, [0.05, 1.25], 1, 1, 0.5
    roles = [f"STAGE{place}" for place in range(length)]

    def reply(model, row, prompt):
        if not (role := re.search(r"STAGE(\d)", prompt)):
            return f"Answer: C{row % 7 if row % 4 == 0 else 'X'}"
        place = int(role[1])
        sound = not place or f"sound{place - 1}" in prompt.rpartition("Case")[2]  # not in a worked example
        sound &= place != hard or model >= needed or luck(seed, model, row) < weak
        if place == length - 1:
            return f"Answer: C{row % 7 if sound else 'X'}"
        return f"{'sound' if sound else 'amiss'}{place}"

    own = mf.Workflow(tuple(mf.Step(f"m{len(prices) - 1}", role.lower(), role) for role in roles))
    best = [(f"m{needed if place == hard else 0}", role) for place, role in enumerate(roles)]
    return Case(labelled(rows), scripted(reply, prices), {"include": own}, serves(best))


def prompt(seed):
    rng = np.random.default_rng([seed, 2])
    rows, prices, plain = int(rng.integers(40, 300)), ladder(rng, rng.integers(2, 7)), rng.uniform(0, 0.5)
    needed = rng.integers(len(prices) - 1)
    if not seed:
        rows, prices, plain, needed = 100, [0.05, 1.25], 0, 0

    def reply(model, row, prompt):
        return f"C{row % 7}" if ("RULES" in prompt and model >= needed) or luck(seed, model, row) < plain else "unsure"

    own = mf.Workflow((mf.Step(f"m{len(prices) - 1}", "mine", "RULES"),))
    return Case(labelled(rows), scripted(reply, prices), {"include": own}, serves([(f"m{needed}", "RULES")]))


def part_marks(seed):
    rng = np.random.default_rng([seed, 3])
    rows, fields, prices = int(rng.integers(150, 300)), int(rng.integers(5, 10)), ladder(rng, rng.integers(2, 5))
    skills = rng.choice([1, rng.uniform(0.8, 1)]) - np.cumsum([0, *rng.uniform(0.06, 0.15, len(prices) - 1)])[::-1]
    if not seed:
        rows, fields, prices, skills = 150, 6, [0.05, 0.25, 1.25], [0.82, 0.94, 1]

    def filled(model, row):
        return [luck(seed, model, row, field) < skills[model] for field in range(fields)]

    def reply(model, row, prompt):
        return " ".join(f"f{field}v{row}" if right else "none" for field, right in enumerate(filled(model, row)))

    def fault(result):
        estimates = {entry["label"]: entry["objectives"]["accuracy"] for entry in result.front}
        for model in range(len(prices)):
            if (estimate := estimates.get(f"m{model}")) is None:
                return f"m{model} is not on the front"
            if abs(estimate - (truth := np.mean([filled(model, row) for row in range(rows)]))) > 0.03:
                return f"m{model} scores {truth:.0%}, and is estimated at {estimate:.0%}"
        return ""

    targets = [" ".join(f"f{field}v{row}" for field in range(fields)) for row in range(rows)]
    examples = [{"input": f"Case {row}", "target": target} for row, target in enumerate(targets)]
    return Case(examples, scripted(reply, prices), {"grader": "f1"}, fault)


def consistency(seed):
    rng, fresh = np.random.default_rng([seed, 4]), itertools.count(1000)
    rows, prices = (int(rng.integers(60, 200)), ladder(rng, rng.integers(1, 4))) if seed else (100, [0.1])
    steady, guess = seed % 2 * rng.uniform(0.1, 0.7, 2)

    def reply(model, row, prompt):
        right = luck(seed, row) < steady or luck(seed, model, next(fresh)) < guess
        return f"Answer: {f'C{row % 7}' if right else next(fresh)}"

    def fault(result):
        truth = (steady + (1 - steady) * guess**3) / (1 - (1 - steady) * (1 - guess) ** 3 or 1)
        for place, entry in enumerate(result.front):
            estimate, low, high = (bound(entry, "consistency", z) for z in (0, -3, 3))
            if result[place].workflow.most_calls > 1:
                if not steady:
                    return f"{entry['label']} is on the front, and gains nothing"
            elif not (low <= truth <= high if steady else estimate < 0.05):
                return f"{entry['label']} has a consistency of {truth:.0%}, and is estimated at {estimate:.0%}"
        return ""

    return Case(labelled(rows), scripted(reply, prices), {"objectives": ["accuracy", "cost", "consistency"]}, fault)


KINDS = {"pipeline": pipeline, "prompt": prompt, "part marks": part_marks, "consistency": consistency}


def searched(case):
    """A case's result. The budget is $1 for each $1.25 of the highest input price, and at least $1."""
    usd = max(case.models[-1].price.input_usd_per_mtok / 1.25, 1)
    options = {"objectives": ["accuracy", "cost"], "proposer": False} | case.options
    return in_scratch(mf.search, case.rows, case.models, usd, **options)


def fault_of(kind, seed):
    """What the search gets wrong on one case, or ""."""
    case = KINDS[kind](seed)
    return case.fault(searched(case))


def one_seed(seed):
    return [{"kind": kind, "seed": seed, "fault": fault_of(kind, seed)} for kind in KINDS]


def run(quick=False, seeds=SEEDS, processes=PROCESSES):
    rows = gathered(one_seed, seeds[:1], 1) if quick else gathered(one_seed, seeds, processes)
    table = {
        kind: {"cases": len(cases), "as they should be": len(cases) - len(wrong)}
        | {"faults": "; ".join(f"seed {seed}: {fault}" for _, seed, fault in wrong.itertuples(index=False))}
        for kind, cases in rows.groupby("kind", sort=False)
        for wrong in [cases[cases["fault"] != ""]]
    }
    return pd.DataFrame(table).T.rename_axis("kind")
