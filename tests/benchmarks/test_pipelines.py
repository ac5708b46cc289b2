"""The replayed pipelines score and bill as recorded, and matrix UCB keeps its budget and finds the best."""

import numpy as np
import pytest

from benchmarks import readings
from benchmarks.matrix_ucb import matrix_ucb, pulls
from benchmarks.pipeline_table import PIPELINES, PREFERENCES, Pipeline
from moflow_nb.evaluation.replies import Order, ProgramTable
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.workflow import Step, Workflow


@pytest.mark.parametrize("name", PIPELINES)
def test_a_replay_costs_what_was_recorded_and_pays_for_a_first_step_once(name, shared_data):
    pipeline, rows = Pipeline(name, 0), 3
    recorded, matrix = pipeline.table, pipeline.matrix()
    table = ProgramTable(
        recorded.program, pipeline.examples[:rows], Ledger({model.name: model for model in pipeline.models})
    )
    for models, arm in recorded.arms.items():
        workflow = Workflow(tuple(map(Step, models, recorded.steps, strict=True)), program=True)
        table.buy([Order(workflow, range(rows))])
        assert table.outcome(workflow).cost == pytest.approx(recorded.usd[arm, pipeline.questions[:rows]], rel=0.01)
        assert {run.answer for run in table.runs(workflow, range(rows))} == {str(arm)}
    assert table.ledger.spent == pytest.approx(matrix.prices[np.unique(matrix.calls[:, :rows])].sum(), rel=1e-3)


def test_matrix_ucb_has_no_regret_once_it_has_seen_the_whole_table(shared_data):
    pipeline = Pipeline("gpqa", 0)
    (_, nothing), (usd, arms) = pulls(pipeline.matrix(), PREFERENCES, 0.1, [0, np.inf], np.random.default_rng(0))
    assert nothing is None and usd == pytest.approx(pipeline.full_price)
    assert pipeline.regret_of(arms) == pytest.approx(0, abs=1e-3)


def test_matrix_ucb_pays_for_every_single_call_once_and_for_cascades_nothing_more():
    table = readings.measure(matrix_ucb, "tiny", [0], [10, 400])
    assert (table["spent"] <= table["budget"]).all()
    assert table.query("budget == 400")["spent"].tolist() == pytest.approx([100] * 12, rel=1e-4)
