"""A small task with three deterministic models, as functions and behind a server."""

import os
import re
import time
import zlib
from functools import partial

from chat_server import last_message

import moflow_nb as mf
from moflow_nb.jobs.edits import add_voters, escalate

SKILLS = {"small": 0.55, "medium": 0.7, "large": 0.9}
PRICES = {
    name: {"input_usd_per_mtok": usd, "output_usd_per_mtok": 4 * usd}
    for name, usd in zip(SKILLS, [1, 3, 20], strict=True)
}
ROWS = [{"input": f"Say {number}", "target": str(number)} for number in range(30)]
# Few kinds of workflow, so that a search ends by itself in under a second.
OPTIONS = {"objectives": ["accuracy", "cost"], "operators": [escalate, add_voters], "roles": [""], "progress": False}
LONGEST_CALL = 0.003  # seconds; calls differ, so that they come back out of order


def answer(model, text):
    number = "".join(re.findall(r"\ASay (\d+)", text))
    difficulty, luck = (zlib.crc32(key.encode()) % 1000 / 1000 for key in (number, f"{model} {number}"))
    return f"Answer: {number if 0.6 * difficulty + 0.4 * luck < SKILLS[model] else model}"


def served(body):
    return answer(body["model"], last_message(body))


def billing(model, bill, messages):
    """Reply, after writing the charge in a file that outlives the process."""
    with open(bill, "a") as file:
        file.write(f"{PRICES[model]['input_usd_per_mtok'] / 1000}\n")
    time.sleep(os.urandom(1)[0] / 255 * LONGEST_CALL)
    return answer(model, messages[-1]["content"])


def function_models(bill):
    return [
        mf.function_model(
            partial(billing, name, str(bill)),
            name=name,
            price=mf.Price(0, 0, price["input_usd_per_mtok"] / 1000),
            timed=False,
        )
        for name, price in PRICES.items()
    ]


def charges(bill):
    return [float(line) for line in bill.read_text().split()] if bill.exists() else []


def search(folder, budget=100.0, rows=ROWS, models=slice(None), **options):
    """Search in `folder`, with the models' bill beside it."""
    chosen = function_models(folder.with_suffix(".bill"))[models]
    return mf.search(rows, chosen, budget, run=folder, **OPTIONS | options)
