import os
import platform
import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest
from checkout import ROOT

import moflow_nb as mf
from benchmarks.known_answers import KINDS, fault_of
from moflow_nb.algorithms.hull_backups import optimistic
from moflow_nb.models.calls import Reply
from moflow_nb.workflows.examples import split

QUIET = {"objectives": ["accuracy", "cost"], "progress": False}
SUMS = [{"input": f"Question {number}", "target": str(number)} for number in range(200)]


@dataclass
class Guesser:
    """Right on a share of the questions. A role raises that share by `gain`; a new sample is new luck if `fickle`."""

    name: str
    accuracy: float
    price: mf.Price
    gain: float = 0.0
    fickle: bool = False
    max_tokens, timed, instant = 100, False, True

    def __post_init__(self):
        self.asked = set()

    def accepts(self, request):
        return request.messages[-1][1].startswith("Question")

    def __call__(self, request):
        self.asked.add(request)
        number, role = int(request.messages[-1][1].split()[1]), request.messages[0][0] == "system"
        draw = [request.sample, sum(len(text) for _, text in request.messages)] if self.fickle else []
        luck = np.random.default_rng([int(100 * self.accuracy), number, *draw]).random()
        answer = number if luck < self.accuracy + self.gain * role else -sum(self.name.encode())
        working = "I read the question twice, and then I work it out with care. " * (3 if role and self.gain else 1)
        return Reply(f"{working}Answer: {answer}", 20, len(working) // 4)


def guessers(**traits):
    ladder = {"a": (0.45, 1), "b": (0.6, 2), "c": (0.4, 10), "d": (0.9, 30)}
    return [Guesser(name, accuracy, mf.Price(usd, usd), **traits) for name, (accuracy, usd) in ladder.items()]


@pytest.mark.parametrize("fickle", [False, True])
def test_the_best_and_the_cheapest_model_are_served_whatever_roles_were_tried(tmp_path, fickle):
    results = [
        mf.search(SUMS, guessers(fickle=fickle), 0.1, run=tmp_path / str(n), holdout=0, seed=n, **QUIET)
        for n in range(8)
    ]
    # The budget buys about 100 calls of the best model, which can be unlucky on its first few.
    assert sum("d" in {step.model for step in each.pick(accuracy=1).workflow.steps} for each in results) >= 6
    assert all([step.model for step in each.pick(cost=1).workflow.steps] == ["a"] for each in results)


def test_roles_that_change_no_reply_get_no_place_on_the_front(tmp_path):
    result = mf.search(SUMS[:60], guessers()[1::2], 1, run=tmp_path, holdout=0, **QUIET)
    assert any("(direct)" in label for label in result.tried["workflow"])
    assert [entry["label"] for entry in result.front if "→" not in entry["label"]] == ["d", "b"]


def test_a_role_that_helps_is_found(tmp_path):
    result = mf.search(SUMS, guessers(gain=0.35)[:2], 0.03, run=tmp_path, **QUIET)
    flow = result.pick(accuracy=0.8, cost=0.2)
    assert any(step.role for step in flow.workflow.steps)
    assert flow.held_out["accuracy"] > 0.75


def test_the_search_stops_once_no_winner_is_in_doubt(tmp_path):
    models = [Guesser("good and cheap", 1.0, mf.Price(1, 1)), Guesser("poor and expensive", 0.2, mf.Price(50, 50))]
    result = mf.search(SUMS, models, 100, run=tmp_path, **QUIET)
    assert [entry["label"] for entry in result.front] == ["good and cheap"]
    assert len(models[1].asked) < 30
    assert "could change no pick" in result.summary["details"]["stopped"]


def test_a_new_backup_rule_changes_what_is_tried_and_one_that_only_wraps_ours_does_not(tmp_path):
    def gloomy(node, children, preference):
        own = [] if node.estimate is None else [node.estimate[None]]
        return np.vstack(own + [child.points for child in children]).min(axis=0, keepdims=True)

    def searched(name, **rules):
        result = mf.search(SUMS, guessers(), 0.01, run=tmp_path / name, **QUIET, **rules)
        return list(result.tried["workflow"]), result.front, result.spent

    usual = searched("usual")
    assert usual == searched("wrapped", backup=lambda *given: optimistic(*given) * (1 + 1e-15))
    assert set(usual[0]) != set(searched("gloomy", backup=gloomy)[0])


def test_replaying_the_picks_on_the_held_out_questions_gives_the_figures_reported(shared_data, tmp_path):
    examples, models, grader = mf.read_recording(shared_data / "cruxeval")
    result = mf.search(examples, models, 2.0, grader=grader, run=tmp_path, seed=3, **QUIET)
    _, held_out = split(examples, 0.3, np.random.default_rng(3))
    assert result.spent <= 2.0 and len(result.front) > 3
    for weight in np.linspace(0, 1, 11):
        flow = result.pick(accuracy=weight, cost=1 - weight)
        rows = held_out[: flow.entry["held_out_examples"]["accuracy"]]
        runs = flow.map(rows)
        scores = grader.grade([(row, run.output) for row, run in zip(rows, runs, strict=True)])
        assert flow.held_out == pytest.approx({"accuracy": np.mean(scores), "cost": np.mean([r.cost for r in runs])})


def test_a_role_from_a_users_operator_is_tried_although_the_built_in_ones_do_nothing(tmp_path):
    def counts(messages):
        number = messages[-1]["content"].split()[1]
        right = "on your fingers" in messages[0]["content"] or number.endswith(("0", "1"))
        return f"I have thought about this for as long as I could.\nAnswer: {number if right else 'many'}"

    def fingers(steps, chooser):
        return (replace(steps[0], role="Count on your fingers."), *steps[1:])

    model = mf.function_model(counts, price=mf.Price(1, 1))
    result = mf.search(SUMS, [model], 0.2, run=tmp_path, operators=[fingers], proposer=False, **QUIET)
    assert result.pick(accuracy=1).held_out["accuracy"] == 1


def test_an_expensive_model_is_tried_before_poor_cheap_ones_have_used_up_the_money(tmp_path):
    cheap = [Guesser(f"cheap {n}", 0.1 + n / 100, mf.Price(1, 1)) for n in range(4)]
    expensive = Guesser("expensive", 1.0, mf.Price(60, 60))
    result = mf.search(SUMS, [*cheap, expensive], 0.03, run=tmp_path, holdout=0, **QUIET)
    assert "expensive" in str(result.pick(accuracy=1))


@pytest.mark.parametrize("kind", KINDS)
def test_a_search_whose_answer_is_known_finds_it(kind):
    assert fault_of(kind, 0) == ""


def test_a_search_goes_the_same_way_on_another_processor():
    program = (
        "from benchmarks.planted_tasks import planted_task;"
        "result = planted_task(0, rows=80, models=3, objectives=('accuracy', 'cost')).search(60);"
        "print(result.spent, sorted(result.tried['workflow']), [entry['label'] for entry in result.front])"
    )
    old = {"OPENBLAS_CORETYPE": "Prescott", "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR"}
    here, there = (
        subprocess.check_output([sys.executable, "-c", program], cwd=ROOT / "tests", env=os.environ | changes)
        for changes in ({}, old if platform.machine() == "x86_64" else {})
    )
    assert here == there
