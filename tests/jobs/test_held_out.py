import numpy as np
import pytest
from simulated import Doubler, doubling_rows

from moflow_nb.evaluation.entries import new_entry
from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.evaluation.held_out import check_held_out
from moflow_nb.evaluation.objectives import OBJECTIVES, interval, ratio
from moflow_nb.evaluation.replies import ReplyTable
from moflow_nb.models.calls import Price
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.control import Replies, follow, last_stage
from moflow_nb.workflows.examples import read_task
from moflow_nb.workflows.workflow import Step, Workflow

PRICES = {"cheap": 0.0001, "middle": 0.001, "expensive": 0.01}


def checked(limit, most=0, objectives=("accuracy", "cost"), guess=1):
    models = {name: Doubler(name, 0.7, Price(0, 0, usd)) for name, usd in PRICES.items()}
    table = ReplyTable(read_task(doubling_rows()).examples, Ledger(models), resolve_grader("exact"))
    workflows = {Workflow((Step(name),)): usd for name, usd in PRICES.items()}
    entries = {each: new_entry(each, {"cost": usd * guess}, 9) for each, usd in workflows.items()}
    check_held_out(table, entries, [OBJECTIVES[name] for name in objectives], limit, most)
    return [entry["held_out_examples"] for entry in entries.values()], table.ledger.spent


@pytest.mark.parametrize("guess", [0, 0.2, 1, 5])
def test_an_expensive_entry_gets_a_fair_share_whatever_its_estimate(guess):
    counts, spent = checked(0.1, objectives=["accuracy", "consistency"], guess=guess)
    cheap, middle, expensive = (each["accuracy"] for each in counts)
    assert cheap >= middle >= expensive >= 5 and cheap >= 30 and 0.09 < spent <= 0.1


def test_money_left_over_is_used_only_to_reach_thirty_rows():
    counts, spent = checked(0.05, most=5)
    assert [each["accuracy"] for each in counts] == [30, 30, 30] and spent < 0.34


def test_with_enough_money_every_row_is_met():
    assert [each["accuracy"] for each in checked(5)[0]] == [100, 100, 100]


def test_with_no_money_nothing_is_claimed():
    assert checked(0) == ([{}, {}, {}], 0)


@pytest.mark.parametrize("rows", [30, 100])
def test_intervals_cover_the_truth_about_95_times_in_100_on_every_objective(rows):
    """A simulated cascade, on examples of varying ease and length. The truth is the value over all the sets."""
    rng, shape, replies = np.random.default_rng(0), (600, rows), {}
    ease, length = rng.beta(2, 1, shape), rng.lognormal(0, 0.5, shape)
    cascade = Workflow((Step("small", samples=2), Step("large", when="disagree", sees="task")))

    def reply(model):
        right, size = rng.random(shape) < ease ** (1 if model == "small" else 0.4), 1 if model == "small" else 10
        cost, seconds = size * length * rng.lognormal(0, 0.3, (2, *shape))
        answer = np.where(right, 1, rng.integers(2, 5, shape))
        return Replies(np.zeros(shape, int), answer, right, 1.0 * right, cost, seconds)

    def outcome(variant):
        def source(stage, *_):
            return [replies.setdefault((call, variant.wording), reply(call[0].model)) for call in stage.calls]

        return follow(last_stage(cascade, variant.trial), source, {})

    for name, objective in OBJECTIVES.items():
        above, below = np.broadcast_arrays(*objective.tally([outcome(variant) for variant in objective.variants]))
        truth = ratio((above.ravel(), below.ravel()))
        bounds = np.array([interval(name, tally) for tally in zip(above, below, strict=True)])
        assert 0.92 <= np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1])) <= 0.985, name
