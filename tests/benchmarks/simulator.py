"""Simulated models.

This simulator makes up a task and six models from a seed. Its figures say how well a search copes with a large, noisy
space. They say nothing about any real model.

The default search believes in one skill for each prompt and one ease for each example. A simulator built on that belief
would flatter it, so this one works in another way:

- question: A chain of one to five steps, each in one of five topics.
- slip: A model has its own rate of slips in each topic. The first slip decides which wrong answer it gives. Samples
  slip independently, so votes help.
- trap: Models come in three families. A family shares its blind spots, and there it gives the same wrong answer nearly
  every time, so votes do not help.
- role: Changes the length of a reply, the rate of slips and the pull of traps, by an amount that differs from model to
  model.
- wording: Each model misreads some wordings of some questions, and always the same ones.
- review: A reviewer doubts some wrong answers and a few right ones. It then solves the question itself, with fewer
  slips.
- price, speed: Price follows ability loosely, and speed hardly at all. Reply lengths have a long tail.

A search meets the simulator as it would meet any model: through prompts and texts. The reply depends on the request
alone. A question that is not part of the task is taken for one that is, so every prompt gets an answer.

A reply is only its answer, so reviews of two replies with the same answer are one call, for every method alike. A role
outside `ROLES` does nothing, and every wording of a reviewer's role works equally well.
"""

import zlib
from dataclasses import dataclass, field

import numpy as np

from benchmarks.bank import REVIEW, Bank
from moflow_nb.models.calls import Price, Reply, Request
from moflow_nb.workflows.control import Lanes
from moflow_nb.workflows.examples import Example

ROLES = {"plain": "", "terse": "Be terse.", "stepwise": "Work step by step.", "wary": "Look out for traps."}
ROLE_TOKENS, ROLE_SLIPS, ROLE_TRAPS = np.array([[120, 12, 400, 220], [1, 1.8, 0.55, 0.9], [1, 1.1, 0.9, 0.5]])
MODELS, FAMILIES, TOPICS, STEPS, SAMPLES, WORDINGS = 6, 3, 5, 5, 21, 4
RIGHT, TRAP, FIRST_SLIP, ANSWERS = 1, 2, 3, 3 + STEPS


class Questions:
    """The hidden structure of a task."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self.rng, self.shape = rng, (SAMPLES, WORDINGS, count)
        self.steps = rng.integers(1, STEPS + 1, count)
        self.topics = rng.choice(TOPICS, (count, STEPS), p=rng.dirichlet(np.full(TOPICS, 3)))
        self.hazards = rng.gamma(0.6, 1 / 0.6, (count, STEPS)) * (np.arange(STEPS) < self.steps[:, None])
        self.blind_spots = rng.random((FAMILIES, count)) < rng.beta(0.3, 1.5, count)
        self.tokens = (60 + self.steps * rng.gamma(4, 12, count)).astype(int)

    def attempts(self, slips: Lanes, trapped: Lanes) -> Lanes:
        """Answers by [sample, wording, question], from a rate of slips by topic and a chance of the trap."""
        slipped = self.rng.exponential(size=(*self.shape, 1)) < (slips[self.topics] * self.hazards).cumsum(1)
        worked = np.where(slipped[..., -1], FIRST_SLIP + slipped.argmax(-1), RIGHT)
        return np.where(self.rng.random(self.shape) < trapped, TRAP, worked)

    def lengths(self, usual: float) -> Lanes:
        """The tokens of replies."""
        return np.ceil(usual * (0.4 + self.steps / 5) * self.rng.lognormal(0, 0.35, self.shape))


def shelves_of(questions: Questions, ability: float, family: int) -> tuple[Lanes, Lanes]:
    """One model's answers and reply tokens: a shelf for each role, then one for each answer that it may review."""
    rng, count = questions.rng, questions.shape[-1]
    slips = 0.45 * 0.12**ability * rng.gamma(3, 1 / 3, TOPICS)
    blind = questions.blind_spots[family] & (rng.random(count) > 0.6 * ability)
    misread = rng.random((WORDINGS, count)) < rng.uniform(0.01, 0.09)
    pulls, wordy = rng.random(count), rng.lognormal(0, 0.3)
    answers, tokens = [], []
    for length, slip, trap in zip(ROLE_TOKENS, ROLE_SLIPS, ROLE_TRAPS, strict=True):
        trapped = 0.92 * ((blind & (pulls < trap * rng.lognormal(-0.1, 0.2))) | misread)
        answers.append(questions.attempts(slips * slip * rng.lognormal(0, 0.3), trapped))
        tokens.append(questions.lengths(wordy * length))
    keen, fickle = rng.uniform(0.35, 0.9), rng.uniform(0.02, 0.25)
    for shown in range(ANSWERS):
        doubt = keen * np.where(blind, 0.1, 0.8) if shown == TRAP else {0: 1.0, RIGHT: fickle}.get(shown, keen)
        doubts = rng.random(questions.shape) < doubt
        answers.append(np.where(doubts, questions.attempts(0.6 * slips, 0.7 * blind), shown))
        tokens.append(questions.lengths(wordy * 60) * (1 + 3 * doubts))
    return np.array(answers, np.int8), np.array(tokens, np.float32)


SHOWN_TOKENS = 150  # what a review is billed for the reply that it reads


@dataclass
class SimulatedModel:
    """Reads its replies from a bank."""

    name: str
    price: Price
    bank: Bank = field(repr=False)
    wordings: dict[str, tuple[int, int]] = field(repr=False)  # the wording and row of each text
    prompt_tokens: Lanes = field(repr=False)
    max_tokens = 8192
    timed = instant = True

    def accepts(self, request: Request) -> bool:
        return True

    def __call__(self, request: Request) -> Reply:
        task, reviews, shown = request.messages[-1][1].partition("\n\nPrevious reply:\n")
        wording, row = self.wordings.get(task) or (0, zlib.crc32(ascii(task).encode()) % len(self.prompt_tokens))
        shelf = self.bank.shelf(self.name, REVIEW if reviews else request.messages[0][1])
        shelf += int(shown[-1]) % ANSWERS if shown[-1:].isdecimal() else 0
        at = shelf, request.sample % SAMPLES, wording, row
        read = int(self.prompt_tokens[row]) + SHOWN_TOKENS * bool(reviews)
        text = f"Answer: {row + 1}{self.bank.answer[at]}"
        return Reply(text, read, int(self.bank.tokens[at]) - read, float(self.bank.seconds[at]))


def simulate(seed: int, count: int = 300) -> tuple[list[Example], list[SimulatedModel], Bank]:
    """A task of `count` questions, its models, and all their replies."""
    rng = np.random.default_rng(seed)
    questions, kinds = Questions(count, rng), [*ROLES.values(), REVIEW]
    abilities = rng.permutation((np.arange(MODELS) + rng.random(MODELS)) / MODELS)
    read = questions.tokens + SHOWN_TOKENS * (np.arange(len(ROLES) + ANSWERS) >= len(ROLES))[:, None, None, None]
    prices, parts = {}, []
    for place, ability in enumerate(abilities):
        usd = 0.05 * 40**ability * rng.lognormal(0, 0.6)
        prices[f"model-{place + 1}"] = price = Price(usd, 4 * usd)
        answer, written = shelves_of(questions, ability, place % FAMILIES)
        seconds = rng.uniform(0.15, 0.8) + written / (150 * 0.5**ability * rng.lognormal(0, 0.5))
        parts.append((answer, answer == RIGHT, price.of(read, written), seconds, read + written))
    answers, *rest = (np.concatenate(each) for each in zip(*parts, strict=True))
    shelves = {
        (name, kind): place * len(read) + offset
        for place, name in enumerate(prices)
        for offset, kind in enumerate(kinds)
    }
    bank = Bank(shelves, answers, *(each.astype(np.float32) for each in rest))
    texts = [
        [f"Question {row + 1}, wording {wording}.".ljust(4 * tokens, ".") for wording in range(WORDINGS)]
        for row, tokens in enumerate(questions.tokens)
    ]
    wordings = {text: (wording, row) for row, each in enumerate(texts) for wording, text in enumerate(each)}
    examples = [Example(first, f"{row + 1}{RIGHT}", tuple(others)) for row, (first, *others) in enumerate(texts)]
    models = [SimulatedModel(name, price, bank, wordings, questions.tokens) for name, price in prices.items()]
    return examples, models, bank
