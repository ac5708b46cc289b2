"""Make the demo's recordings again.

    python tests/record_demo.py demo [--api-base ADDRESS]   # the tickets, on Ollama
    python tests/record_demo.py demo_chain                  # the black box; it needs the extra `local`

Without an address, `ollama_server.py` installs and starts a server. Replies are kept in `--run`, so that a recording
of the tickets goes on where it stopped.
"""

import argparse
import gzip
import json
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from checkout import ROOT
from ollama_server import MODELS, ollama

import moflow_nb as mf
from moflow_nb.jobs.edits import read_roles
from moflow_nb.models.calls import Model, Reply, Request
from moflow_nb.models.providers import LiteLLMModel, LocalModel
from moflow_nb.workflows.checks import shipped
from moflow_nb.workflows.examples import Example, read_task
from moflow_nb.workflows.workflow import prompt_of

SMALL, MEDIUM, BIG = MODELS
RECORDED = [(MEDIUM, "JSON"), (BIG, "described"), (BIG, "plain"), (MEDIUM, "described"), (SMALL, "JSON")]
CHAIN_MODELS = [f"local/HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ["135M", "360M"]]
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


def write(folder: Path, examples: list[Example], models: list[Model], calls: Iterable[tuple[int, Request, Reply]]):
    """Write a recording of the calls, each for the example with that number."""

    def write_lines(name, rows):
        (folder / name).write_bytes(gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode(), mtime=0))

    responses = []
    for number, request, reply in calls:
        asked = {"id": number, "model": request.model, "sample": request.sample, "messages": request.messages}
        asked |= {"schema": request.schema} if request.schema else {}
        counts = {"prompt_tokens": reply.input_tokens, "completion_tokens": reply.output_tokens}
        responses.append(asked | counts | {"text": reply.text, "latency_s": round(reply.seconds, 3)})
    folder.mkdir(parents=True, exist_ok=True)
    write_lines("responses.jsonl.gz", responses)
    items = [{"id": number, "input": each.input, "target": each.target} for number, each in enumerate(examples)]
    for item, example in zip(items, examples, strict=True):
        item |= {"paraphrases": example.paraphrases} if example.paraphrases else {}
    write_lines("items.jsonl.gz", items)
    prices = {model.name: model.price._asdict() for model in models}
    (folder / "prices.json").write_text(json.dumps(prices, indent=2) + "\n")


def record_demo(folder: Path, models: list[Model], run: Path) -> None:
    """Ask about every ticket once, a prompt at a time, so that the server reads each prompt's opening once."""
    examples, calls = read_task(ROOT / "data/demo/tickets.csv").examples, []
    roles = {role.name: role for role in read_roles(shipped("demo/roles"))}
    for model, role in RECORDED:
        flow = mf.Flow(mf.Workflow((replace(roles[role], model=model),)), models)
        for number, done in enumerate(flow.map(examples, run=run)):
            assert not done.failure, done.failure
            calls += [(number, call.request, call.reply) for call in done.calls]
    write(folder, examples, models, sorted(calls, key=lambda call: MODELS.index(call[1].model)))


class Remembering(LocalModel):
    """A local model that answers each request once."""

    __call__ = cache(LocalModel.__call__)


def record_chain(folder: Path) -> None:
    """Record every chain of up to two steps. It takes about nine minutes on one core."""
    examples, models = word_problems(14), {name: Remembering(name, max_tokens=24) for name in CHAIN_MODELS}
    steps = [replace(role, model=name) for name in models for role in read_roles(shipped("demo_chain/roles"))]
    requests = []
    for number, example in enumerate(examples):
        for first in (prompt_of(step).request(example.input) for step in steps):
            seen = [models[first.model](first).text]
            seconds = [prompt_of(step, sees="previous").request(example.input, seen=seen) for step in steps]
            requests += [(number, request) for request in [first, *seconds]]
    calls = [(number, request, models[request.model](request)) for number, request in dict.fromkeys(requests)]
    write(folder, examples, list(models.values()), calls)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", choices=["demo", "demo_chain"])
    parser.add_argument("--api-base", metavar="ADDRESS", help="an Ollama that already serves the three models")
    parser.add_argument("--run", metavar="DIR", type=Path, default=ROOT / "runs/recording")
    options = parser.parse_args()
    if options.name == "demo_chain":
        record_chain(ROOT / "data/demo_chain")
    else:
        with nullcontext(options.api_base) if options.api_base else ollama() as address:
            record_demo(ROOT / "data/demo", [LiteLLMModel(name, api_base=address) for name in MODELS], options.run)
