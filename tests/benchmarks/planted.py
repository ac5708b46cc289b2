"""Planted black boxes.

A simulator in which the chain behind the pairs is known.

No figure from this simulator says anything about real models. It says how well a search finds a chain that is there to
be found.

A task is 24 words, and so is every reply. A step copies the previous reply (or the task) and rewrites the seven places
that belong to its role. What it writes depends on the task and the role; in about half the places on the model too; and
in a share of them, `coupling`, on a word that it was handed, so that order matters.

- `noise`: the chance that a rewritten word comes out at random, for the black box as for us
- `decoy`: one model, with no role and as a first step, gets half of the final words right at once, and spoils every
  step after it
- `missing`: takes the role of one of the hidden steps out of the library
"""

import random
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from typing import Any

from moflow_nb.models.calls import Model, Price, Reply, Request
from moflow_nb.workflows.workflow import Step, Workflow, prompt_of

PLACES, REWRITTEN = 24, 7
PER_TOKEN = 1e-6  # USD, for every model, so that a budget is a number of tokens


def word(*causes: object) -> str:
    """A word that depends on its causes and on nothing else."""
    return "w" + blake2b(repr(causes).encode(), digest_size=3).hexdigest()


@dataclass(frozen=True)
class Planted:
    """A library of `models` × (`roles` + no role) primitives, and a hidden chain of them."""

    seed: int = 0
    length: int = 3
    noise: float = 0.0
    decoy: bool = False
    missing: bool = False
    coupling: float = 0.5
    models: int = 4
    roles: int = 9

    def step(self, model: int, role: int) -> Step:
        """Role 0 is no role. Every third role has a tool."""
        tools: Any = ("list dependencies",) if role % 3 == 1 else ()
        return Step(
            f"m{model}", f"r{role}" if role else "", f"Act as r{role}." if role else "", tools=tools, temperature=0
        )

    @property
    def hidden(self) -> list[tuple[int, int]]:
        """The model and role of each hidden step, and last of the decoy."""
        draw = random.Random(self.seed)
        roles = [*draw.sample(range(1, self.roles + 1), self.length), 0]
        return [(draw.randrange(self.models), role) for role in roles]

    @property
    def truth(self) -> Workflow:
        return Workflow(tuple(self.step(*each) for each in self.hidden[:-1]))

    @property
    def library(self) -> dict[str, dict[str, Any]]:
        steps = [step for step in self.primitives if step.role and step.model == "m0"]
        return {step.name: {"role": step.role, "tools": list(step.tools)} for step in steps}

    @property
    def primitives(self) -> list[Step]:
        """Every model in every role of the library, and in none."""
        absent = self.hidden[self.seed % self.length][1] if self.missing else None
        roles = [role for role in range(self.roles + 1 + self.missing) if role != absent]
        return [self.step(model, role) for role in roles for model in range(self.models)]

    @property
    def simulators(self) -> list[Model]:
        return [Simulator(f"m{model}", self) for model in range(self.models)]

    def output(self, workflow: Workflow, task: str, sample: int = 0) -> str:
        """What a chain makes of a task."""
        seen: list[str] = []
        for step in workflow.steps:
            seen = [
                reply_to(self, prompt_of(step, sees="previous" if seen else "task").request(task, sample, seen)).text
            ]
        return seen[0]

    def pairs(self, count: int = 30, start: int = 0) -> list[dict[str, str]]:
        tasks = [" ".join(word(self.seed, row, at) for at in range(PLACES)) for row in range(start, start + count)]
        return [{"input": task, "output": self.output(self.truth, task, -1)} for task in tasks]


@lru_cache(maxsize=4096)
def habits(seed: int, role: int, coupling: float) -> list[tuple[int, bool, int | None]]:
    """The places that a role rewrites; for each, whether the model matters, and which place it reads."""
    draw = random.Random(f"{seed} {role}")
    places = draw.sample(range(PLACES), REWRITTEN)
    return [(at, draw.random() < 0.5, draw.randrange(PLACES) if draw.random() < coupling else None) for at in places]


@lru_cache(maxsize=4096)
def reply_to(box: Planted, request: Request) -> Reply:
    """One simulated step. Asked for anything but a task, a model has nothing useful to say."""
    prompt = " ".join(content for _, content in request.messages)
    task, _, rest = request.messages[-1][1].partition("\n\nPrevious reply:\n")
    handed = (rest.partition("\n")[0] or task).split()
    model, role = int(request.model[1:]), int((re.findall(r"Act as r(\d+)", prompt) or [0])[0])
    words, draw = list(handed), random.Random(repr(request))
    if len(task.split()) != PLACES:
        words = ["Sorry."]
    elif box.decoy and not rest and (model, role) == box.hidden[-1]:
        right = replace(box, noise=0, decoy=False).output(box.truth, task).split()
        words = [each if at % 2 else "spoilt" for at, each in enumerate(right)]
    else:
        lacks_tool = bool(rest and box.step(model, role).tools) and "Result of" not in rest
        for at, by_model, reads in habits(box.seed, role, box.coupling):
            if "spoilt" in handed[at] or int(word(task, role, at)[1:], 16) % 5:  # each task is spared a fifth
                causes = (by_model and (model, lacks_tool), reads is not None and handed[reads], "spoilt" in rest)
                words[at] = word(draw.random()) if draw.random() < box.noise else word(task, role, at, causes)
    return Reply(" ".join(words), len(prompt.split()), len(words), 0.0)


@dataclass
class Simulator:
    """One model of a planted task. A word is a token."""

    name: str
    box: Planted
    timed, instant, max_tokens = False, True, PLACES
    price = Price(PER_TOKEN * 1e6, PER_TOKEN * 1e6)

    def accepts(self, request: Request) -> bool:
        return True

    def __call__(self, request: Request) -> Reply:
        return reply_to(self.box, request)
