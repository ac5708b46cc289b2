"""The benchmark's fast evaluator and cache agree with the product, and its statistics with cases worked by hand."""

from functools import partial
from itertools import islice, product

import numpy as np
import optuna
import pandas as pd
import pytest

from benchmarks import quality, readings
from benchmarks.methods import Obliging, as_answered, paper
from benchmarks.paper_protocol import as_in_paper
from benchmarks.peers import Trials, optuna_study, scalar_each, scalar_shared, within
from benchmarks.peers import readings as peer_readings
from benchmarks.problems import problem_for, simulated
from benchmarks.regret import Neighbours, exhaustive, split_for
from moflow_nb.evaluation.objectives import ratio, utility
from moflow_nb.evaluation.replies import Order, ReplyTable
from moflow_nb.jobs.edits import Chooser, Space, in_role, read_roles
from moflow_nb.models.calls import Request
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.workflow import Step, Workflow


def random_workflows(problem, count):
    proposals = optuna_study(optuna.samplers.RandomSampler, problem, np.random.default_rng(0))
    return list(islice(proposals, count))


def check_against_the_product(problem, rows):
    ledger, scorer = Ledger(problem.space.models), problem.scorer(rows)
    table, trials = ReplyTable([problem.examples[row] for row in rows], ledger, problem.grader), Trials(scorer)
    workflows = random_workflows(problem, 30)
    assert max(len(workflow.groups) for workflow in workflows) > 2
    for workflow in workflows:
        assert problem.space.built(workflow.steps) == workflow
        assert table.buy(Order(workflow, range(len(rows)), variant) for variant in scorer.variants)
        expected = [
            utility(each.name, ratio(each.tally([table.outcome(workflow, variant) for variant in each.variants])))
            for each in problem.objectives
        ]
        assert trials.attempt(workflow, np.inf) == pytest.approx(np.array(expected), abs=1e-5)
        assert trials.usd == pytest.approx(ledger.spent, rel=1e-5)


def test_simulated_figures_and_bills_are_the_products():
    check_against_the_product(simulated(100, 20), np.array([7, 2, 19, 11, 0]))


def test_recorded_figures_and_bills_are_the_products(shared_data):
    check_against_the_product(problem_for("humaneval", 0), np.arange(3, 160, 9))


def test_workflows_on_obliging_models_are_scored_as_they_would_run(shared_data):
    problem, rows, rng = problem_for("cruxeval", 0), np.arange(0, 800, 20), np.random.default_rng(0)
    models = {model.name: Obliging(model) for model in problem.models[:5]}
    space = Space(models, read_roles(None), problem.objectives, problem.examples[0])
    table = ReplyTable([problem.examples[row] for row in rows], Ledger(models), problem.grader)
    chooser = Chooser(lambda: chooser.choose(space.singles).steps[0], rng)
    for _ in range(12):
        draft = space.start
        for _ in range(3):
            draft = space.outcomes(draft, next(space.edits(draft, chooser, attempts=100)))[0].state
        table.buy([Order(draft.workflow, range(len(rows)))])
        scored = problem.scorer(rows).run(as_answered(draft.workflow))
        assert scored.lead.score[0].tolist() == table.outcome(draft.workflow).lead.score.tolist()
        assert (scored.cost[0] >= table.outcome(draft.workflow).cost * (1 - 1e-5)).all()


def test_simulated_models_answer_any_prompt_the_same_way_each_time():
    first, second = (simulated(100, 10).models[0] for _ in range(2))
    for text in ["", "Who wrote Emma?", "x\n\nPrevious reply:\nno idea", "x\n\nPrevious reply:\n9"]:
        request = Request(first.name, (("system", "Be a pirate."), ("user", text)), sample=99)
        assert first(request) == second(request)
        assert first(request).output_tokens > 0


def test_halves_are_disjoint_and_differ_by_seed():
    problem = problem_for("tiny", 0)
    first, second = problem.halves(0)
    assert sorted([*first, *second]) == list(range(40))
    assert set(first) != set(problem.halves(1)[0])


def test_the_reference_beats_random_workflows_on_its_own_half_and_has_no_regret():
    split = split_for("tiny", 3)
    scorer, weights = split.problem.scorer(split.rows), split.problem.preferences

    def utilities(workflows):
        return np.array([scorer.utilities(scorer.run(workflow)) for workflow in workflows]) @ weights.T

    assert (
        utilities(split.reference).diagonal() >= utilities(random_workflows(split.problem, 300)).max(0) - 1e-5
    ).all()
    assert not split.regrets(split.reference).any()
    assert split.hypervolume(split.reference) == 1
    assert split.regrets([split.cheapest] * len(weights)).mean() > 1


def test_the_reference_sees_only_the_rows_of_its_mask():
    problem, rows = problem_for("tiny", 0), np.arange(40)
    masked = exhaustive(problem, problem.scorer(rows), (rows < 15)[None], beam=1)
    assert masked == exhaustive(problem, problem.scorer(rows[:15]), np.ones((1, 15), bool), beam=1)


def test_neighbours_include_every_kind_of_change():
    near = Neighbours(problem_for("tiny", 0))
    first, second = near.firsts[:2]
    found = set(near.of((first, near.voters[1], near.later[0])))
    assert {len(steps) for steps in found} == {2, 3, 4}
    assert (second, near.voters[0], near.later[0]) in found
    assert (first, near.voters[1], near.later[0], in_role("reviewer", first.model)) in found


def test_a_refused_trial_costs_nothing_and_free_trials_end():
    problem = problem_for("tiny", 0)
    trials = Trials(problem.scorer(np.arange(10)))
    assert trials.attempt(Workflow((problem.steps[0],)), 0) is None
    assert (trials.usd, trials.utilities) == (0, {})
    proposed = []

    def always_the_same():
        while True:
            proposed.append(1)
            yield Workflow((problem.steps[0],))

    assert len(list(within([0, 1, 2], always_the_same(), trials, most=50, patience=4))) == 3
    assert len(proposed) == 1 + 4 + 50


short_tpe = partial(peer_readings, partial(optuna_study, optuna.samplers.TPESampler), lambda _: 20)


@pytest.mark.parametrize("method", [paper, short_tpe, scalar_each, scalar_shared])
def test_every_method_keeps_its_budget_and_gains_from_a_larger_one(method):
    table = readings.measure(method, "tiny", [0], [0.001, 400])
    assert (table["spent"] <= table["budget"] * (1 + 1e-6)).all()
    best = table.groupby("budget")["regret"].min()
    assert best[400] < best[0.001]


def made_up(method, regrets, setting=0):
    return pd.DataFrame(
        {"problem": "p", "method": method, "seed": seed, "setting": setting, "budget": 2.0**step, "spent": 2.0**step}
        | {"regret": value + 0.01 * (-1) ** seed, "hypervolume": 1.0}
        for seed, (step, value) in product(range(4), enumerate(regrets))
    )


def test_ratios_use_hindsight_and_the_best_regret_reached():
    table = pd.concat(
        [
            made_up("default", [2, 1, 0.5, 0.4]),
            made_up("Optuna TPE", [1.5, 3, 3, 3], setting=8),
            made_up("Optuna TPE", [9, 9, 1.5, 0.5], setting=50),
            made_up("paper", [5, 4, 3, 2]),
        ]
    )
    found = quality.ratios(readings.curves(table)).set_index(["method", "regret"])
    assert found.loc["Optuna", "ratio"].tolist() == pytest.approx([32**0.5 / 2, 2])
    assert set(found.loc["Optuna", "ours is worse at %"]) == {"1"}
    assert found.loc[("paper", 1), ["compared at", "ratio"]].tolist() == pytest.approx([2, 8])
    assert quality.spend_to_reach(0.1, np.array([1, 2]), np.array([3, 2])) == np.inf


def test_curves_can_be_drawn_and_tabled_from_their_file(tmp_path):
    table = pd.concat([made_up("default", [2, 1]), made_up("random", [4, 3])])
    readings.curves(table).to_csv(tmp_path / "curves.csv", index=False)
    curves = pd.read_csv(tmp_path / "curves.csv")
    assert readings.summary(curves).loc[("p", "random"), "2%"] == "3.00 ±0.02"
    assert [line.get_ydata().tolist() for line in quality.plot(curves).axes[0].lines] == [[2, 1], [4, 3]]


def test_the_papers_objectives_count_tokens_and_calls_in_a_row():
    problem = simulated(100, 10)
    scorer = as_in_paper(problem).scorer(np.arange(10))
    workflow = Workflow((Step("model-1", samples=3), in_role("reviewer", "model-2")))
    table = ReplyTable(problem.examples, Ledger(problem.space.models), problem.grader)
    table.buy([Order(workflow, range(10))])
    tokens = sum(call.reply.input_tokens + call.reply.output_tokens for call in table.calls) / 10
    assert scorer.utilities(scorer.run(workflow))[1:3] == pytest.approx([1 - tokens / 20_000, 1 - 2 / 8])


def test_optuna_chooses_its_sampler_for_each_budget():
    table = pd.concat([made_up("Optuna TPE", [3, 1]), made_up("Optuna NSGA-II", [2, 2])])
    best = readings.curves(table).query("method == 'Optuna'")
    assert best[["seeds", "regret"]].to_numpy().ravel() == pytest.approx([4, 2, 4, 1])


def test_a_spend_is_read_between_two_readings_on_a_log_scale():
    assert quality.spend_to_reach(1, np.array([1, 4, 16]), np.array([3, 1.5, 0.5])) == pytest.approx(8)


def test_the_release_and_the_peers_stand_beside_a_new_curve():
    ours = readings.curves(made_up("default", [2, 1]).assign(problem="cruxeval"))
    assert {"release 0.1", "Optuna"} <= set(quality.ratios(quality.beside_the_others(ours))["method"])
