"""Planted tasks: rows and models for a search with default settings, and the truth of whatever it returns. Simulated.

`planted_task(seed)` draws a task's shape from its seed, and keywords fix any part of it. The truth of a workflow is
what it does on 10,000 fresh rows, which is good to half a point. The models reword a row when asked to. They answer
a proposer too, and bill for it, but with nothing that it can use. Inputs hold no digits, so that no search runs code.
"""

import json
import re
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache

import numpy as np

import moflow_nb as mf
from benchmarks.planted_replies import OWN_PROMPT, STAGE, Simulation
from benchmarks.scratch_runs import search_within
from moflow_nb.evaluation.objectives import OBJECTIVES, PARAPHRASES, REWORD, ratio
from moflow_nb.models.calls import Reply, estimate_tokens
from moflow_nb.workflows.control import Replies, follow, last_stage

FRESH = 10_000
TWO, FIVE = ("accuracy", "cost"), tuple(OBJECTIVES)
TO_LETTERS, TO_DIGITS = str.maketrans("0123456789", "abcdefghij"), str.maketrans("abcdefghij", "0123456789")


def wording_of(simulation, row, wording):
    return f"Case {row} as {wording}:".translate(TO_LETTERS).ljust(simulation.characters[row], ".")


class PlantedModel:
    """Answers any prompt, at once."""

    max_tokens, timed, instant = 4096, True, True

    def __init__(self, simulation, number):
        self.simulation, self.number, self.name, self.price = (
            simulation,
            number,
            f"model-{number + 1}",
            simulation.prices[number],
        )
        self._reply = lru_cache(maxsize=64)(self._fresh_reply)  # the ledger asks several times for each call

    def accepts(self, request):
        return True

    def __call__(self, request):
        return self._reply(request.messages, request.sample)

    def _fresh_reply(self, messages, sample):
        *earlier, (_, last) = messages
        system = "".join(text for role, text in earlier if role == "system")
        read = estimate_tokens(*(text for _, text in messages))
        if not (case := re.match(r"Case ([a-j]+) as ([a-j]):", last)):
            return Reply("I have nothing to suggest.", read, 200, 2.0)
        row, wording = (int(each.translate(TO_DIGITS)) for each in case.groups())
        if system == REWORD:
            text = json.dumps({"paraphrases": [wording_of(self.simulation, row, n + 1) for n in range(PARAPHRASES)]})
            return Reply(text, read, estimate_tokens(text), 2.0)
        seen = re.split(r"\n\n(?:Previous reply|Reply \d+):\n", last)[1:]
        shown, lead = (
            sum(len(text) for role, text in earlier if role != "system"),
            self.simulation.code("".join(seen[:1])),
        )
        code, read, written, seconds = self.simulation.respond(
            self.number, system, shown, row, wording, sample, lead, len(seen)
        )
        return Reply(self.simulation.text(int(code), row), int(read), int(written), float(seconds))


@dataclass(eq=False)
class PlantedTask:
    """A task of a given shape."""

    seed: int
    rows: int = 300
    models: int = 6
    parts: int = 1  # of an answer, up to 8; several give part marks
    noise: float = 0.6  # between samples, on the scale of the margin
    prompts: float = 1.0  # how much they matter
    include: str = ""  # the user's own "prompt" or "pipeline", on the most expensive model
    stages: int = 3  # of that pipeline
    paraphrased: bool = False  # the rows come with paraphrases
    objectives: tuple = TWO  # or None, to leave them to the search
    _truths: dict = field(default_factory=dict, repr=False)

    def __post_init__(self):
        stages = self.stages * (self.include == "pipeline")
        self.simulation = Simulation(
            self.seed, FRESH + self.rows, self.models, self.parts, self.noise, self.prompts, stages
        )
        self.team = {model.name: model for model in (PlantedModel(self.simulation, n) for n in range(self.models))}
        self.by_price = sorted(self.team, key=lambda name: self.team[name].price)
        self.cheapest = mf.Workflow((mf.Step(self.by_price[0]),))
        self.grader = "f1" if self.parts > 1 else "exact"
        self._first_replies = lru_cache(maxsize=128)(self._replies)

    def example(self, row):
        first, *others = (wording_of(self.simulation, row, n) for n in range(1 + PARAPHRASES * self.paraphrased))
        return mf.Example(first, self.simulation.text(2**self.parts, row).removeprefix("Answer: "), tuple(others))

    @cached_property
    def examples(self):
        return [self.example(row) for row in range(FRESH, FRESH + self.rows)]

    @cached_property
    def included(self):
        roles = {"prompt": {"own": OWN_PROMPT}, "": {}}
        roles["pipeline"] = {f"stage {n}": STAGE.format(n) for n in range(1, self.stages + 1)}
        steps = tuple(mf.Step(self.by_price[-1], name, role) for name, role in roles[self.include].items())
        return mf.Workflow(steps) if steps else None

    @cached_property
    def full_price(self):
        """What it costs to ask every model every row once."""
        rows = np.arange(FRESH, FRESH + self.rows)
        usages = (self.simulation.respond(model, "", 0, rows, 0, 0)[1:3] for model in range(self.models))
        return float(sum(price.of(*usage).sum() for price, usage in zip(self.simulation.prices, usages, strict=True)))

    def search(self, budget, **options):
        """A search with `budget` per cent of the full price; None if that is too little to start."""
        asked = {"objectives": self.objectives, "grader": self.grader, "include": self.included, "seed": self.seed}
        return search_within(self.examples, [*self.team.values()], budget / 100 * self.full_price, **asked | options)

    def _replies(self, prompt, sample, wording, rows, seen=0, replies_seen=0):
        model, shown = self.team[prompt.model], sum(len(each.input + each.output) for each in prompt.examples)
        code, read, written, seconds = self.simulation.respond(
            model.number, prompt.system, shown, np.arange(rows), wording, sample, seen, replies_seen
        )
        return Replies(code, code, np.True_, self.simulation.score(code), model.price.of(read, written), seconds)

    def outcome(self, workflow, trial=0, wording=0, rows=FRESH):
        """Where a workflow ends on each of the first fresh rows."""

        def reply(prompt, sample, before):
            if prompt.sees == "task":
                return self._first_replies(prompt, sample, wording, rows)
            count = sum(ran.astype(int) for _, ran in before.heard) if prompt.sees == "all" else 1
            return self._replies(prompt, sample, wording, rows, before.lead.answer, count)

        return follow(last_stage(workflow, trial), lambda at, before, _: [reply(*c, before) for c in at.calls], {})

    def truth(self, workflow, names=None):
        """A workflow's true value on these objectives; by default, on the task's."""
        known, outcome = self._truths.setdefault(workflow, {}), cache(lambda variant: self.outcome(workflow, *variant))
        names = names or self.objectives or FIVE
        for objective in (OBJECTIVES[name] for name in names if name not in known):
            known[objective.name] = float(ratio(objective.tally([*map(outcome, objective.variants)])))
        return {name: known[name] for name in names}


def planted_task(seed, **fixed):
    """A task whose shape is drawn from its seed. Small ones are the more common."""
    rng = np.random.default_rng([seed, 1])
    drawn = {
        "rows": round(30 * (2000 / 30) ** rng.beta(1, 1.5)),
        "models": round(2 * 15 ** rng.beta(1, 1.5)),
        "parts": int(rng.choice([1, 1, 6])),
        "noise": float(rng.choice([0, 0.5, 1])),
        "prompts": float(rng.choice([0, 1, 1, 1.5])),
        "include": str(rng.choice(["", "", "prompt", "pipeline"])),
        "stages": int(rng.integers(2, 5)),
        "paraphrased": bool(rng.integers(2)),
    }
    return PlantedTask(seed, **drawn | fixed)
