"""What the imagined worlds say of replies that were never bought, against models whose truth is known."""

import gc
import weakref
from dataclasses import dataclass

import numpy as np
import pytest

from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.evaluation.objectives import OBJECTIVES, ratio
from moflow_nb.evaluation.replies import Order, ReplyTable
from moflow_nb.jobs.worlds import Worlds, copy_chances
from moflow_nb.models.calls import Price, Reply
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.examples import Example
from moflow_nb.workflows.prompts import Prompt
from moflow_nb.workflows.workflow import Step, Workflow

CONSISTENCY, ROWS = OBJECTIVES["consistency"], range(200)


@dataclass
class Sampler:
    """Has a chance of its own on each question, the more extreme the colder it runs. It reads only the question."""

    name: str
    heat: float
    price, max_tokens, timed, instant = Price(1, 1), 10, False, True

    def accepts(self, request):
        return True

    def __call__(self, request):
        number, seed = int(request.messages[-1][1].split()[0]), int(self.name)
        chance = np.random.default_rng([seed, number]).beta(0.6 * self.heat, 0.4 * self.heat)
        draw = np.random.default_rng([seed, number, request.sample, len(str(request.messages))])
        return Reply(str(number if draw.random() < chance else -draw.integers(1, 4)), 5, 1)


def table_of(*models):
    examples = [Example(str(row), str(row)) for row in ROWS]
    return ReplyTable(examples, Ledger({model.name: model for model in models}), resolve_grader("exact"))


def measure(table, workflow, rows=ROWS):
    table.buy(Order(workflow, rows, variant) for variant in CONSISTENCY.variants)
    return ratio(CONSISTENCY.tally([table.outcome(workflow, variant) for variant in CONSISTENCY.variants]))


def worlds_of(table):
    return Worlds(table, [CONSISTENCY], 64, np.random.default_rng(0))


@pytest.mark.parametrize("heat", [0.3, 1, 3])
def test_three_samples_foretell_the_consistency_of_a_vote(heat):
    table, vote = table_of(*(Sampler(name, heat) for name in "123")), Workflow((Step("1", samples=5),))
    for name in "123":
        measure(table, Workflow((Step(name),)))
    foretold = worlds_of(table).values(vote).mean()
    assert foretold == pytest.approx(measure(table, vote), abs=0.1)


def test_one_model_that_repeats_its_bare_answers_does_not_speak_for_the_others():
    table, hot = table_of(Sampler("1", 1e-3), Sampler("2", 3)), Workflow((Step("2"),))
    assert measure(table, Workflow((Step("1"),))) > 0.98
    table.buy([Order(hot, ROWS)])
    assert worlds_of(table).values(hot).std() > 0.05


def test_a_review_that_is_only_another_sample_is_found_pointless():
    table = table_of(Sampler("1", 1))
    changed = [(Step("1", samples=3),), (Step("1", role="Be careful."),), (Step("1"), Step("1", role="Check it."))]
    table.buy(Order(Workflow(steps), range(40)) for steps in changed)
    beliefs, plain = worlds_of(table).beliefs, Prompt("1")
    assert beliefs.pointless(Prompt("1", "Check it.", sees="previous"), 0, plain)
    assert not beliefs.pointless(plain, 1, plain)


@pytest.mark.parametrize(("own", "ways", "each"), [(1, 1, 2), (4, 3, 5), (0, 2, 1), (5, 1, 1)])
def test_copying_keeps_every_pair_as_alike_as_asked(own, ways, each):
    alike, related = np.array(0.6), np.array(0.35)
    of_own, of_others = copy_chances(own, ways, each, alike, related)
    among_others = (1 + (each - 1) * alike + (ways - 1) * each * related) / (ways * each)
    assert of_own * related + of_others * among_others == pytest.approx(related)
    assert not own or of_own * (1 + (own - 1) * alike) / own + of_others * related == pytest.approx(alike)
    assert min(of_own, of_others) >= 0 and of_own + of_others < 1


def test_old_worlds_do_not_wait_for_the_garbage_collector():
    table, single = table_of(Sampler("1", 1)), Workflow((Step("1"),))
    measure(table, single, range(8))
    gc.disable()
    try:
        worlds = worlds_of(table)
        worlds.values(single)
        alive = weakref.ref(worlds)
        del worlds
        assert alive() is None
    finally:
        gc.enable()


def test_a_role_is_worth_a_vote_where_samples_only_repeat():
    class Cold(Sampler):
        def __call__(self, request):
            return super().__call__(request._replace(sample=0))

    table = table_of(Cold("1", 30))
    table.buy(Order(Workflow((step,)), range(40)) for step in [Step("1", samples=2), Step("1", role="Be careful.")])
    assert not worlds_of(table).beliefs.pointless(Prompt("1", "Be careful."), 0, Prompt("1"))
