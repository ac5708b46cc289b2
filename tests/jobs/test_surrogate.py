"""The surrogate's four promises, over many random cases."""

import numpy as np
import pytest

from moflow_nb.evaluation.entries import estimate_interval, stabilised
from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.evaluation.objectives import OBJECTIVES
from moflow_nb.evaluation.replies import Order, ReplyTable
from moflow_nb.evaluation.surrogate import Surrogate, estimated
from moflow_nb.models.calls import Price, Reply
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.examples import Example
from moflow_nb.workflows.workflow import Step, Workflow

ROLES, GRADER = ["", "One.", "Two."], resolve_grader(lambda answer, target: float(answer))


class Marked:
    """Replies with its own mark for a row, from a table by [role, row]."""

    max_tokens, timed, instant = 10, False, True

    def __init__(self, name, usd, marks):
        self.name, self.price, self.marks = name, Price(0, 0, usd), marks

    def accepts(self, request):
        return True

    def __call__(self, request):
        *system, (_, row) = request.messages
        return Reply(f"Answer: {self.marks[ROLES.index(system[0][1] if system else ''), int(row)]}", 1, 1)


def estimates(truths, counts, parts, rng):
    """Entries and own means, by [model, role], when each has met its count of rows. Hard rows are hard for all."""
    size = counts.max()
    shared = rng.random((parts, size))
    luck = np.where(rng.random((*truths.shape, parts, size)) < 0.5, shared, rng.random((*truths.shape, parts, size)))
    marks = (luck < truths[..., None, None]).mean(2)
    models = {str(n): Marked(str(n), 0.001 * 3**n, each) for n, each in enumerate(marks)}
    table = ReplyTable([Example(str(row)) for row in range(size)], Ledger(models), GRADER)
    workflows = [Workflow((Step(name, role=role),)) for name in models for role in ROLES]
    table.buy(Order(each, range(count)) for each, count in zip(workflows, counts.flat, strict=True))
    surrogate = Surrogate(table, [OBJECTIVES["accuracy"]])
    surrogate.learn(workflows)
    means = [each[:count].mean() for each, count in zip(marks.reshape(-1, size), counts.flat, strict=True)]
    return list(estimated(surrogate, workflows, ["accuracy"]).values()), np.array(means)


def accuracies(entries):
    return np.array([entry["objectives"]["accuracy"] for entry in entries])


@pytest.mark.parametrize("parts", [1, 6])
def test_measurements_win_however_little_the_parts_explain(parts):
    for rng in np.random.default_rng(parts).spawn(12):
        entries, means = estimates(rng.random((2, 3)), np.full((2, 3), 192), parts, rng)
        gaps = stabilised("accuracy", accuracies(entries)) - stabilised("accuracy", means)
        assert np.abs(gaps[(means > 0.05) & (means < 0.95)]).max(initial=0) < 1.7 / np.sqrt(192)
        assert np.abs(accuracies(entries) - means).mean() < 0.02


def test_a_role_that_harms_the_cheap_model_can_still_be_believed_to_help_another():
    truths, counts = np.array([[0.5, 0.1, 0.5], [0.5, 0.95, 0.5]]), np.array([[128] * 3, [24] * 3])
    found = np.array([accuracies(estimates(truths, counts, 1, rng)[0]) for rng in np.random.default_rng(0).spawn(20)])
    assert found[:, 4].mean() > 0.8 and np.mean(found[:, 4] > found[:, 3] + 0.1) > 0.8


@pytest.mark.parametrize("parts", [1, 6])
def test_intervals_hold_the_truth_about_nine_times_in_ten(parts):
    held = []
    for rng in np.random.default_rng(parts).spawn(120):
        truths = np.sin((rng.normal(1.7, 0.4) + rng.normal(0, 0.25, (3, 1)) + rng.normal(0, 0.2, (3, 3))) / 2) ** 2
        entries, _ = estimates(truths, rng.choice([4, 8, 16, 48], (3, 3)), parts, rng)
        bounds = np.array([estimate_interval(entry, "accuracy") for entry in entries])
        held += list((bounds[:, 0] <= truths.ravel()) & (truths.ravel() <= bounds[:, 1]))
    assert 0.85 < np.mean(held) < 0.97
