"""How the models of a planted task reply. No figure from them says anything about real models.

One function, `Simulation.respond`, serves a single row and an array of rows alike. So a search meets it as models that
answer any prompt, and the truth of a workflow is the same function on thousands of fresh rows.

An answer has one part, or several for part marks. A part is right if the model's margin on the row is above zero:

- Models differ in ability, and in each of four topics. Price follows ability loosely, and speed hardly at all.
- Rows differ in difficulty, with long tails, and in length. A family of models shares its traps, and gives the same
  wrong answer to them, so votes do not help there.
- A built-in role, worked examples, the user's own prompt and any other text each shift the margin, by an amount that
  differs from model to model and may change sign. Roles also change the length of a reply.
- Samples differ by `noise`. At 0 a model always repeats itself.
- A step that reads an answer doubts some wrong ones and a few right ones, and then solves the row itself.
- A step that prepares writes notes, which help the next step if they are sound and mislead it if not. A stage of the
  user's pipeline needs sound notes from the stage before. One stage is hard, and some pairs of models get on badly.
"""

import re
import zlib
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from moflow_nb.jobs.edits import PREPARING, WORDINGS
from moflow_nb.models.calls import Price

OWN_PROMPT, STAGE = "Follow the house rules.", "Carry out stage {} of the method."
# A role's usual effect on the margin, and its reply's length against that of a plain one.
ROLES = {"direct": (-0.4, 0.1), "careful": (0.4, 3.0), "worked": (0.3, 0.6), "own": (0.9, 1.0)}
TOPICS, FAMILIES, SHOWN_TOKENS = 4, 3, 100
# A reply is a number: 1 + its right parts as bits + MISTAKE * which mistake; or from NOTES up, notes.
MISTAKE, NOTES = 256, 2048
TABLE = 131_071  # a prime, so that every stride visits every draw
NORMALS = ndtri((np.random.default_rng(0).permutation(TABLE) + 0.5) / TABLE).astype(np.float32)


@lru_cache(maxsize=2**14)
def _walk(*causes):
    rng = np.random.default_rng(zlib.crc32(repr(causes).encode()))
    return rng.integers(1, TABLE, 2).tolist()


def notes(stage, author, sound):
    return NOTES + 512 * stage + 2 * author + sound


def read_notes(code):
    """The stage, author and soundness of notes."""
    return (code - NOTES) // 512, (code - NOTES) % 512 // 2, code % 2


class Manner(NamedTuple):
    """What a prompt does to one model."""

    shift: float
    length: float
    stage: int  # of the user's pipeline, or 0
    prepares: bool


class Simulation:
    """The hidden structure of a task."""

    def __init__(self, seed, rows, models, parts, noise, prompts, stages):
        self.seed, self.parts, self.noise, self.prompts, self.stages = seed, parts, noise, prompts, stages
        rng = np.random.default_rng([seed, 2])
        rank = rng.permutation((np.arange(models) + rng.random(models)) / models)
        self.ability = rng.uniform(-1.2, 0.4) - bool(stages) + rng.uniform(1.5, 3) * rank
        self.strengths = rng.normal(0, 0.4, (models, TOPICS))
        usd = 0.05 * 40**rank * rng.lognormal(0, 0.5, models)
        self.prices = [Price(each, 4 * each) for each in usd.tolist()]
        self.wordy, self.speed = 80 * rng.lognormal(0, 0.3, models), 150 * 0.5**rank * rng.lognormal(0, 0.5, models)
        self.keen, self.fickle = rng.uniform(-0.4, 1.2, models), rng.uniform(-2, -0.7, models)
        self.hard_stage, self.trap_level = rng.integers(1, max(stages, 1) + 1), rng.uniform(1.3, 2.5)
        self.rapport = rng.normal(0, 0.5, (models, models))
        self.difficulty, self.topic = rng.uniform(0.5, 1.5) * rng.standard_t(4, rows), rng.integers(TOPICS, size=rows)
        size = rng.uniform(0.2, 0.7) * (rng.normal(size=rows) + 0.3 * np.tanh(self.difficulty))
        self.characters = np.clip(240 * np.exp(size), 40, 1400).astype(int)
        self.manner = cache(self._manner)

    def luck(self, row, *causes):
        """A standard normal draw for each row, which depends on these causes alone."""
        start, stride = _walk(self.seed, *causes)
        return NORMALS[(start + stride * row) % TABLE]

    def _manner(self, model, system, worked):
        names = [name for name, wordings in WORDINGS.items() if any(each in system for each in wordings)]
        names += ["own"] * (OWN_PROMPT in system) + ["worked"] * worked
        shift, length = 0.15 * bool(system) * self.luck(model, "wording", system), 1.0
        for name in names:
            usual, longer = ROLES.get(name, (0.0, 1.0))
            shift += usual + 0.3 * self.luck(0, "role", name) + 0.5 * self.luck(model, "role and model", name)
            length *= longer
        stage = next((n for n in range(1, self.stages + 1) if STAGE.format(n) in system), 0)
        prepares = 0 < stage < self.stages or bool(PREPARING.intersection(names))
        return Manner(self.prompts * float(shift), length, stage, prepares)

    def _help(self, model, stage, seen):
        """What earlier notes add to the margin."""
        their_stage, author, sound = read_notes(seen)
        if not stage:
            return (seen >= NOTES) * (1.5 * sound - 1)
        follows = stage == 1 or (seen >= NOTES) & (their_stage == stage - 1) & (sound == 1)
        ease = (2.5 if stage == self.hard_stage else 5.5) + 0.7 * self.luck(model, "stage", stage)
        return ease + (stage > 1) * self.rapport[author % len(self.ability), model] - 9 * (1 - follows)

    def respond(self, model, system, shown, row, wording, sample, seen=0, replies_seen=0):
        """The reply, tokens read, tokens written and seconds. `shown` is the characters of worked examples."""
        manner, asked = self.manner(model, system, shown > 0), (model, system, shown > 0)
        draw = (*asked, wording, sample if self.noise else 0)
        margin = self.ability[model] + self.strengths[model, self.topic[row]] - self.difficulty[row] + manner.shift
        margin = margin + 0.6 * self.luck(row, "model", model) + 0.3 * self.prompts * self.luck(row, "prompt", asked)
        margin = margin + 0.3 * self.luck(row, "wording", model, wording) + self.noise * self.luck(row, "sample", draw)
        trapped = self.luck(row, "trap", model % FAMILIES) > self.trap_level
        margin = margin - 3 * trapped + self._help(model, manner.stage, seen)
        if manner.prepares:
            code = notes(manner.stage, model, margin > 0)
        else:
            code = self._answer(model, row, margin, trapped, draw)
            if not manner.stage:
                code = self._reviewed(model, row, code, seen, draw)
        read = (self.characters[row] + len(system) + shown) // 4 + SHOWN_TOKENS * replies_seen
        usual = self.wordy[model] * manner.length * (self.characters[row] / 240) ** 0.5
        written = np.minimum(np.ceil(usual * np.exp(0.35 * self.luck(row, "length", draw).astype(float))), 4096)
        return code, read, written, 0.3 + written / self.speed[model]

    def _answer(self, model, row, margin, trapped, draw):
        right = 0
        for part in range(self.parts):
            right = right + (margin + (self.parts > 1) * self.luck(row, "part", part, model) > 0) * 2**part
        mistake = np.floor(1e4 * self.luck(row, "mistake", draw)).astype(int) % 5 + 1
        return 1 + right + MISTAKE * mistake * (right != 2**self.parts - 1) * (1 - trapped)

    def _reviewed(self, model, row, own, seen, draw):
        is_right = seen == 2**self.parts
        doubts = self.luck(row, "doubt", draw) < is_right * self.fickle[model] + (1 - is_right) * self.keen[model]
        return own + (seen - own) * ((seen > 0) & (seen < NOTES) & ~doubts)

    def score(self, code):
        """The share of parts that are right, which is also the F1 of the reply's words."""
        return (code < NOTES) * np.bitwise_count((code - 1) % MISTAKE) / self.parts

    def text(self, code, row):
        """A reply in words."""
        if code >= NOTES:
            return f"Notes n{code}"
        mistake, right = divmod(code - 1, MISTAKE)
        words = (f"r{row}p{part}" if right >> part & 1 else f"m{mistake}p{part}" for part in range(self.parts))
        return "Answer: " + " ".join(words)

    def code(self, text):
        """The reply that these words stand for, or 0."""
        if written := re.match(r"Notes n(\d+)", text):
            return int(written[1])
        words = re.findall(r"\b([rm])(\d+)p(\d)\b", text.partition("\n")[0])
        right = sum(2 ** int(part) for kind, _, part in words if kind == "r")
        mistake = max((int(number) for kind, number, _ in words if kind == "m"), default=0)
        return bool(words) * (1 + right + MISTAKE * mistake)
