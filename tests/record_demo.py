"""Make the demo's word problems, and record two small local models on them: `python tests/record_demo.py data`.

It needs the extra `local`, and 1 GB of downloads at first use.
"""

import gzip
import json
import sys
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from moflow_nb.evaluation.objectives import SAMPLES
from moflow_nb.front_ends.demo import CHAIN_ROLES, INSTRUCTION, ROLES
from moflow_nb.jobs.edits import read_roles
from moflow_nb.models.calls import Model, Request
from moflow_nb.models.providers import LocalModel
from moflow_nb.workflows.examples import Example
from moflow_nb.workflows.workflow import prompt_of

MODELS = [f"local/HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ["135M", "360M"]]
KINDS = {
    "{a} + {b}": [
        "{who} has {a} {things} and buys {b} more. How many {things} does {who} have now?",
        "After buying {b} {things} to go with the {a} at home, how many {things} does {who} own?",
        "{who} starts with {a} {things}. Then {who} gets another {b}. What is the total?",
        "There were {a} {things} on {who}'s desk, and {b} were added. How many are there now?",
    ],
    "{a} - {b}": [
        "{who} has {a} {things} and gives away {b}. How many {things} are left?",
        "Of {who}'s {a} {things}, {b} are given away. How many remain?",
        "{who} starts with {a} {things}. Then {who} loses {b}. How many does {who} still have?",
        "After handing out {b} of {a} {things}, how many does {who} keep?",
    ],
    "{b} * {c}": [
        "{who} has {b} boxes with {c} {things} in each. How many {things} are there?",
        "Each of {who}'s {b} boxes holds {c} {things}. What is the total number of {things}?",
        "{who} packs {c} {things} into every box and fills {b} boxes. How many {things} are packed?",
        "How many {things} does {who} need to put {c} in each of {b} boxes?",
    ],
    "{a} - {b} + {c}": [
        "{who} has {a} {things}, loses {b} and then finds {c}. How many {things} does {who} have now?",
        "{who} starts with {a} {things}. First {b} go missing, then {c} new ones arrive. How many are there?",
        "After losing {b} of {a} {things} and finding {c}, how many does {who} have?",
        "There were {a} {things} in {who}'s bag. {who} took out {b} and put in {c}. How many are in the bag?",
    ],
    "{b} * {c} + {a}": [
        "{who} has {b} boxes with {c} {things} in each, and {a} loose {things}. How many {things} are there?",
        "Besides {a} loose {things}, {who} has {b} boxes of {c}. What is the total?",
        "{who} buys {b} packs of {c} {things} and already had {a}. How many does {who} have now?",
        "Each of {b} boxes holds {c} {things}, and {who} adds {a} more {things}. How many are there in all?",
    ],
    "{a} + {b} + {c}": [
        "{who} finds {a} {things} on Monday, {b} on Tuesday and {c} on Friday. How many {things} is that?",
        "{who} has {a} red {things}, {b} blue ones and {c} green ones. What is the total?",
        "Three bags hold {a}, {b} and {c} {things}. How many does {who} get by taking them all?",
        "{who} starts with {a} {things}, gets {b} more and then {c} more. How many are there now?",
    ],
}


def word_problems(count: int = 60, seed: int = 0) -> list[Example]:
    """Problems with their answers and three paraphrases each."""
    rng, problems = np.random.default_rng(seed), []
    for number in range(count):
        a, b, c = rng.integers([10, 2, 2], [30, 10, 10]).tolist()
        who, things = (
            rng.choice(["Mia", "Tom", "Ravi", "Lena", "Omar"]),
            rng.choice(["pens", "cups", "coins", "shells"]),
        )
        wordings = list(KINDS.values())[number % 6]
        text, *paraphrases = (wording.format(a=a, b=b, c=c, who=who, things=things) for wording in wordings)
        total = [a + b, a - b, b * c, a - b + c, b * c + a, a + b + c][number % 6]
        problems.append(Example(text, str(total), tuple(paraphrases)))
    return problems


def record(folder: Path, examples: list[Example], models: list[Model], requests: Iterable[tuple[int, Request]]) -> None:
    """Make the requests, each for the example with that number, and write the recording."""

    def write(name: str, rows: Iterable[dict[str, Any]]) -> None:
        (folder / name).write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode(), mtime=0))

    by_name, responses = {model.name: model for model in models}, []
    for number, request in tqdm(list(requests), desc="recording"):
        reply = by_name[request.model](request)
        counts = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
        asked = {"id": number, "model": request.model, "sample": request.sample, "messages": request.messages}
        responses.append(asked | counts | {"text": reply.text, "latency_s": round(reply.seconds or 0, 3)})
    folder.mkdir(parents=True, exist_ok=True)
    write("responses.jsonl.gz", responses)
    items = enumerate(examples)
    write(
        "items.jsonl.gz",
        ({"id": n, "input": e.input, "target": e.target, "paraphrases": e.paraphrases} for n, e in items),
    )
    prices = {model.name: model.price._asdict() for model in models if model.price}
    (folder / "prices.json").write_text(json.dumps(prices, indent=2) + "\n")


def record_demo(folder: Path) -> None:
    """Record each model in each role: three samples of every problem, and one of every paraphrase."""
    examples, models = word_problems(), [LocalModel(name, max_tokens=40) for name in MODELS]
    prompts = [
        prompt_of(replace(role, model=model.name), INSTRUCTION) for model in models for role in read_roles(ROLES)
    ]
    requests = [
        (number, prompt.request(text, sample))
        for number, example in enumerate(examples)
        for text, sample in [
            *((example.input, n) for n in range(SAMPLES)),
            *((text, 0) for text in example.paraphrases),
        ]
        for prompt in prompts
    ]
    record(folder, examples, models, requests)


class Remembering(LocalModel):
    """A local model that answers each request once."""

    __call__ = cache(LocalModel.__call__)


def record_chain(folder: Path) -> None:
    """Record every chain of up to two steps. It takes about nine minutes on one core."""
    examples, models = word_problems(14), {name: Remembering(name, max_tokens=24) for name in MODELS}
    steps = [replace(role, model=name) for name in models for role in read_roles(CHAIN_ROLES)]
    requests = []
    for number, example in enumerate(examples):
        for first in (prompt_of(step).request(example.input) for step in steps):
            seen = [models[first.model](first).text]
            seconds = [prompt_of(step, sees="previous").request(example.input, seen=seen) for step in steps]
            requests += [(number, request) for request in [first, *seconds]]
    record(folder, examples, list(models.values()), dict.fromkeys(requests))


if __name__ == "__main__":
    record_demo(Path(sys.argv[1]) / "demo")
    record_chain(Path(sys.argv[1]) / "demo_chain")
