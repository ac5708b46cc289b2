"""What the `gepa` package spends to reach 95% on the small model of house_tickets.py. Scripted models.

The small model answers and the big one reflects, at our prices, and a repeated call is free, as it is for us. gepa is
charged until the candidate that it would return first reaches 95% on the test rows: it is told when to stop.
`--tuning` runs every setting of GRID, and CHOSEN had the lowest geometric mean there.
"""

import math
from functools import cache, partial
from itertools import product
from types import SimpleNamespace

import gepa
import numpy as np

from benchmarks.house_tickets import GOAL, INSTRUCTION, MOST_USD, House
from benchmarks.seeds import TUNING, gathered
from moflow_nb.models.calls import Request

GRID = list(product((1, 2, 3, 5, 8, 12, 20, 30), (10, 20, 35, 50, 80, 120), ("pareto", "current_best")))
CHOSEN = (1, 50, "pareto")  # the minibatch's rows, the validation rows, and which candidate is improved
MOST_ITERATIONS = 200  # one that repeats only paid calls costs nothing, so money alone would not stop it


def spend_to_goal(house, minibatch, validation, parent):
    """Dollars, or infinity if it does not get there."""
    (small, big), bills, reached = house.models, [], []

    @cache
    def call(model, messages):
        reply = model(Request(model.name, messages))
        bills.append(model.price.of(reply.input_tokens, reply.output_tokens))
        return reply.text

    @cache
    def accuracy(instruction):
        told = {"role": "system", "content": instruction}
        replies = [small.function([told, {"role": "user", "content": row["input"]}]) for row in house.test_rows]
        return np.mean([reply == row["target"] for reply, row in zip(replies, house.test_rows, strict=True)])

    def stop(state):
        best = state.program_candidates[policy.get_best_program(state)]
        reached.append(accuracy(best["instruction"]) >= GOAL)
        return any(reached) or sum(bills) > MOST_USD or state.i >= MOST_ITERATIONS

    rows = [{"input": row["input"], "answer": row["target"], "additional_context": {}} for row in house.rows]
    gepa.optimize(
        {"instruction": INSTRUCTION},
        trainset=rows[validation:],
        valset=rows[:validation],
        task_lm=lambda chat: call(small, tuple((each["role"], each["content"]) for each in chat)),
        reflection_lm=lambda prompt: call(big, (("user", prompt),)),
        reflection_minibatch_size=minibatch,
        candidate_selection_strategy=parent,
        val_evaluation_policy=(policy := gepa.strategies.eval_policy.FullEvaluationPolicy()),
        stop_callbacks=stop,
        logger=SimpleNamespace(log=lambda _: None),
        seed=house.seed,
    )
    house.requests.clear()
    return sum(bills) if any(reached) else math.inf


def one_seed(settings, seed):
    house, names = House(seed), ("minibatch", "validation", "parent")
    return [
        {"seed": seed, **dict(zip(names, each, strict=True)), "usd": spend_to_goal(house, *each)} for each in settings
    ]


def run(quick=False, seeds=range(20), processes=1):
    if seeds.start < TUNING:
        return gathered(partial(one_seed, [CHOSEN]), seeds[:1] if quick else seeds, processes)
    readings = gathered(partial(one_seed, GRID), seeds, processes)
    figures = {
        "geometric mean": lambda usd: np.exp(np.log(usd.clip(upper=MOST_USD)).mean()),
        "median": "median",
        "reached": lambda usd: np.isfinite(usd).mean(),
    }
    return readings.groupby(["minibatch", "validation", "parent"])["usd"].agg(**figures).sort_values("geometric mean")
