"""A planted task's fast truth is what the product measures, and the task holds what it is said to hold."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.planted_regret import PlantedRegret
from benchmarks.planted_tasks import FIVE, PlantedTask, planted_task
from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.evaluation.objectives import OBJECTIVES, with_paraphrases
from moflow_nb.evaluation.replies import Order, ReplyTable, Variant
from moflow_nb.jobs.edits import Chooser, Draft, Space, read_roles
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.workflow import Step, Workflow


@pytest.mark.parametrize("shape", [{"include": "pipeline"}, {"include": "prompt", "parts": 6, "noise": 0}])
def test_the_truth_is_what_the_product_measures(shape):
    task, rows = PlantedTask(0, paraphrased=True, **shape), 12
    table = ReplyTable([*map(task.example, range(rows))], Ledger(task.team), resolve_grader(task.grader))
    space = Space(task.team, read_roles(None), [OBJECTIVES["accuracy"]], task.examples[0])
    singles = PlantedRegret(task).singles()
    chooser = Chooser(lambda: chooser.choose(singles).steps[0], np.random.default_rng(0))
    for start in [task.included] * 8 + singles:
        workflow, variant = start, Variant(*chooser.choose([(0, 0), (2, 0), (0, 3)]))
        for _ in range(chooser.choose(range(4))):
            workflow = next(space.edits(Draft(workflow), chooser, attempts=100)).results[0]
        table.buy([Order(workflow, range(rows), variant)])
        slow, fast = table.outcome(workflow, variant), task.outcome(workflow, *variant, rows)
        assert fast.lead.score == pytest.approx(slow.lead.score), workflow
        assert fast.cost == pytest.approx(slow.cost) and fast.seconds == pytest.approx(slow.seconds), workflow


def test_a_role_can_help_one_model_and_harm_another():
    def gains(task):
        accuracies = [task.truth(each)["accuracy"] for each in PlantedRegret(task).singles()]
        return np.reshape(accuracies, (task.models, -1))[:, 1:] - np.array(accuracies[::4])[:, None]

    mattering = gains(PlantedTask(0, models=12))
    assert ((mattering.min(0) < -0.03) & (mattering.max(0) > 0.03)).any()
    assert abs(gains(PlantedTask(0, prompts=0))).max() < 0.02


def test_a_stage_is_worth_nothing_alone_and_much_in_its_pipeline():
    task = PlantedTask(0, include="pipeline")
    steps = task.included.steps
    alone = max(task.truth(Workflow((step,)))["accuracy"] for step in steps)
    plain = task.truth(Workflow((Step(steps[0].model),)))["accuracy"]
    assert alone < 0.1 < plain < task.truth(task.included)["accuracy"] - 0.1


def test_without_noise_a_model_repeats_itself():
    noisy, steady = PlantedTask(0), PlantedTask(0, noise=0)
    assert noisy.truth(noisy.cheapest, FIVE)["consistency"] < steady.truth(steady.cheapest, FIVE)["consistency"] == 1


def test_the_models_reword_rows_as_the_truth_does():
    task = PlantedTask(0, rows=4)
    reworded = with_paraphrases(task.examples, Ledger(task.team), task.by_price, np.inf)
    assert reworded == replace(task, paraphrased=True).examples


def test_the_reference_is_no_worse_than_any_single_call():
    scored = PlantedRegret(planted_task(0, models=3))
    assert (scored.best >= scored.utilities(scored.singles()).max(0)).all()
    assert scored.regret(None) > 0
