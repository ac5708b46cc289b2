"""A bank of every reply.

To judge a search we need to know what it could have found, and its rivals need to run for thousands of trials. Neither
has any use for the replies' texts. So a benchmark keeps every reply that its models can give as four numbers (answer,
score, cost and time) in one array each. A workflow is then run by the product's own `follow`, with a lane for each
example, trial and wording at once.

A model has a shelf for each role. If it can review, it also has a run of shelves for that: one for each answer that it
may be shown.

A reply's `place` is its position in the bank. Two calls with the same place are the same purchase, which is all that a
call cache needs to know.

A bank holds reviews that depend on the answer shown, and on nothing else in the earlier reply. It has no tools and no
visible tests. Within those limits, the tests hold it to the product: the same figures as a `ReplyTable`, and the same
bill as a `Ledger`.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from moflow_nb.evaluation.objectives import Objective, ratio, utility
from moflow_nb.evaluation.recorded import Recording
from moflow_nb.evaluation.replies import ReplyTable
from moflow_nb.models.ledger import Ledger, cost_of
from moflow_nb.workflows.control import Lanes, Progress, Replies, Stage, follow, last_stage
from moflow_nb.workflows.workflow import Prompt, Workflow

REVIEW = None  # in place of a role


class Bank(NamedTuple):
    """Every reply, in arrays of [shelf, sample, wording, example]."""

    shelves: Mapping[tuple[str, str | None], int]  # by model and role
    answer: Lanes  # equal answers have equal numbers, and no answer has 0
    score: Lanes
    cost: Lanes
    seconds: Lanes
    tokens: Lanes

    def shelf(self, model: str, role: str | None) -> int:
        """Where a model's replies in a role begin. A role that it does not know changes nothing."""
        return self.shelves.get((model, role), self.shelves[model, ""])


def recorded_bank(recording: Recording) -> Bank:
    """The bank of a recording that has no gaps."""
    examples, models, grader = recording
    prompts = [Prompt(model.name) for model in models]
    samples = next(n for n in range(1, 100) if not models[0].accepts(prompts[0].request(examples[0].input, n)))
    numbers, answer_in = dict[str | None, int]({None: 0}), cache(ReplyTable(examples, Ledger({}), grader).kind.ballot)
    cells = []
    for model, prompt in zip(models, prompts, strict=True):
        replies = [(each, model(prompt.request(each.input, n))) for n in range(samples) for each in examples]
        scores = grader.grade([(example, reply.text) for example, reply in replies])
        for (example, reply), score in zip(replies, scores, strict=True):
            answer, tokens = numbers.setdefault(answer_in(reply.text, example.input), len(numbers)), sum(reply[1:3])
            cells.append((answer, score, cost_of(reply, model.price), reply.seconds or 0, tokens))
    answers, *rest = np.array(cells, np.float32).T.reshape(5, len(models), samples, 1, len(examples)).copy()
    return Bank({(model.name, ""): place for place, model in enumerate(models)}, answers.astype(np.int32), *rest)


class Scorer:
    """Runs workflows on some rows of a bank. Its lanes are [variant, row]."""

    def __init__(self, bank: Bank, objectives: Sequence[Objective], rows: Lanes) -> None:
        self.bank, self.objectives, self.rows = bank, objectives, rows
        self.variants = list(dict.fromkeys(variant for each in objectives for variant in each.variants))
        self._trials, self._wordings = np.array(self.variants).T[:, :, None]
        self._unprompted = cache(self._replies)

    def _replies(self, shelf: int | Lanes, sample: int, uses: int) -> Replies:
        _, samples, wordings, rows = self.bank.answer.shape
        within = ((sample + self._trials * uses) % samples * wordings + self._wordings) * rows + self.rows
        place = np.asarray(shelf, np.int32) * (samples * wordings * rows) + within.astype(np.int32)
        answer, score, cost, seconds = (field.take(place) for field in self.bank[1:5])
        return Replies(place, answer, np.True_, score, cost, seconds)

    def run(self, workflow: Workflow) -> Progress:
        """Where a workflow ends in every lane."""
        last = last_stage(workflow)
        uses = Counter(prompt for prompt, _ in last.every_call)

        def source(stage: Stage, before: Progress | None, runs: Lanes) -> list[Replies]:
            return [
                self._replies(self.bank.shelves[prompt.model, REVIEW] + before.lead.answer, sample, uses[prompt])
                if before and prompt.sees != "task"
                else self._unprompted(self.bank.shelf(prompt.model, prompt.system), sample, uses[prompt])
                for prompt, sample in stage.calls
            ]

        return follow(last, source, {})

    def tallies(self, end: Progress) -> Lanes:
        """What each row adds above and below the line of each objective: [2, objective, row]."""
        runs = {
            variant: Progress(
                end.lead._replace(score=end.lead.score[at]), end.agreed, (), end.cost[at], end.seconds[at]
            )
            for at, variant in enumerate(self.variants)
        }
        tallies = [each.tally([runs[variant] for variant in each.variants]) for each in self.objectives]
        return np.array(tallies).swapaxes(0, 1)

    def scaled(self, values: Lanes) -> Lanes:
        """Values of [objective, …] on the scale that preferences weigh."""
        return np.array([utility(each.name, value) for each, value in zip(self.objectives, values, strict=True)], float)

    def utilities(self, end: Progress) -> Lanes:
        """A run's utility on each objective."""
        return self.scaled(ratio(tuple(self.tallies(end))))
