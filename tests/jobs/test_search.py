import json
import re
from dataclasses import replace

import pytest
from simulated import TWO, Doubler, doublers, doubling_rows, short_searches  # noqa: F401

from moflow_nb import load
from moflow_nb.jobs.edits import OPERATORS, swap
from moflow_nb.jobs.proposer import ADVISE
from moflow_nb.jobs.search import search
from moflow_nb.models.calls import Price
from moflow_nb.models.errors import MoflowError
from moflow_nb.models.store import Store

pytestmark = pytest.mark.usefixtures("short_searches")


@pytest.fixture
def searched(tmp_path):
    def run(rows, models, budget=0.03, **options):
        return search(rows, models, budget, **{"objectives": TWO, "run": tmp_path, "progress": False} | options).summary

    return run


def helpful(request):
    if request.messages[0][1] == ADVISE:
        return json.dumps({"operator": "review", "workflow": 1, "wordings": ["Check the previous reply again."]})
    return json.dumps({"paraphrases": [f"{request.messages[-1][1]} Please."]})


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_prompt_holds_neither_its_own_target_nor_that_of_a_held_out_row(preset, searched, tmp_path):
    rows = [{"input": f"Double {n}.", "target": f"SECRET{n}"} for n in range(50)]
    model = Doubler("small", 0.6, Price(0, 0, 0.001), otherwise=helpful)
    options = {"grader": lambda answer, target: answer == str(2 * int(target[6:])), "preset": preset}
    searched(rows, [model], 1.5, objectives=["accuracy", "robustness"], **options)
    systems = [request.messages[0][1] for request in model.requests]
    assert any(text == ADVISE or "fenced block" in text for text in systems) and any(
        "Reword" in text for text in systems
    )
    outputs = load(tmp_path).outputs()
    held_out = set(outputs["target"][outputs["split"] == "held out"])
    for request in model.requests:
        shown, asked = (
            set(re.findall(r"SECRET\d+", str(request.messages))),
            re.match(r"Double (\d+)", request.messages[-1][1]),
        )
        assert held_out and not shown & held_out and not (asked and f"SECRET{asked[1]}" in shown)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_hidden_tests_and_reference_code_never_reach_a_prompt(preset, searched):
    class Coder(Doubler):
        def answer(self, request, number):
            return f"```python\ndef f():\n    return {super().answer(request, number)[8:]}\n```"

    rows = [
        {
            "text": f"Double {n}.",
            "code": "SECRET",
            "test_list": [f"assert f() == {2 * n}", "assert 'SECRET' and f() > 0"],
        }
        for n in range(1, 9)
    ]
    model = Coder("small", 0.5, Price(0, 0, 0.001), otherwise=helpful)
    searched(rows, [model], 0.6, objectives=["accuracy", "cost"], preset=preset, operators=OPERATORS[-3:])
    sent = str([request.messages for request in model.requests])
    advised = ["Result of run tests", ADVISE[:30]] if preset == "paper" else ["fenced block"]
    assert all(each in sent for each in advised) and "SECRET" not in sent


def test_worked_examples_take_no_row_from_the_search():
    assert search(doubling_rows(), doublers(), 1, dry_run=True).search_examples == 70
    assert search(doubling_rows(), doublers(), 1, dry_run=True, worked=0).search_examples == 70
    assert search(doubling_rows(), doublers(), 1, dry_run=True, holdout=0).search_examples == 100


def test_a_judge_outside_the_models_is_paid_from_the_budget(searched, monkeypatch):
    def verdict(request):
        case = json.loads(request.messages[-1][1])
        return "Verdict: correct" if case["reply"] == f"Answer: {case['reference']}" else "Verdict: incorrect"

    judge = Doubler("judge", 1, Price(0, 0, 0.01), otherwise=verdict)
    monkeypatch.setattr("moflow_nb.models.providers.LiteLLMModel", lambda name, **_: judge)
    summary = searched(doubling_rows(), doublers(), 1.2, grader="judge:judge", proposer=False)
    assert 0.01 * len(judge.requests) < summary["spent"] <= 1.2
    assert len(judge.requests) > 60 and "judge" not in json.dumps([entry["workflow"] for entry in summary["front"]])
    assert all(entry["held_out_examples"]["accuracy"] >= 2 for entry in summary["front"])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_users_objective_is_one_function(preset, searched):
    class Chatty(Doubler):
        def answer(self, request, number):
            return "Well, well.\n" + super().answer(request, number)

    def terse(text, output):
        return float("Well" not in output)

    models = [Doubler("small", 0.5, Price(1, 1)), Chatty("large", 0.95, Price(1, 1))]
    front = searched(doubling_rows(), models, objectives=["accuracy", terse], preset=preset, proposer=False)["front"]
    tersest = max(front, key=lambda entry: entry["objectives"]["terse"])
    assert tersest["objectives"]["terse"] > 0.95 and tersest["held_out"]["terse"] > 0.9
    assert "large" in front[0]["label"]


def test_a_users_operator_is_one_function(searched):
    class Cold(Doubler):
        def answer(self, request, number):
            return super().answer(request, number) if request.temperature else f"Answer: {2 * number}"

    def cool(steps, chooser):
        return tuple(replace(step, temperature=0) for step in steps)

    front = searched(doubling_rows(), [Cold("small", 0.5, Price(1, 1))], operators=[swap, cool])["front"]
    assert front[0]["workflow"]["steps"][0]["temperature"] == 0 and front[0]["held_out"]["accuracy"] == 1


def test_rows_that_an_earlier_run_searched_on_are_not_held_out(searched, tmp_path):
    searched(doubling_rows(40), doublers(), 0.02, run=tmp_path / "first")
    second = searched(
        doubling_rows(40), doublers(), 0.02, run=tmp_path / "second", start_from=tmp_path / "first", seed=1
    )
    with Store(tmp_path / "first", write=False) as first, Store(tmp_path / "second", write=False) as store:
        fresh = 40 - len(set(first.get("searched")) | set(store.get("searched")))
    assert all(entry["held_out_examples"].get("accuracy", 0) <= fresh < 12 for entry in second["front"])
    assert any("earlier run" in note for note in second["notes"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"objectives": ["speed"]}, "no objective 'speed'"),
        ({"objectives": [lambda text, output: 1]}, "takes its function's name"),
        ({"operators": "swap"}, "list of functions"),
        ({"worked": 80}, "80 rows cannot be shown"),
        ({"worked": -1}, "`worked` must be"),
        ({"around": {"latency": 1}}, "`around` should map"),
        ({"around": {"cost": -1}}, "`around` should map"),
        ({"start_from": "no-such-run"}, "not a run folder"),
        ({"start_from": 3}, "folders or results"),
    ],
)
def test_bad_options_are_refused_before_any_call(options, cause, searched):
    models = doublers()
    with pytest.raises(MoflowError, match=cause):
        searched(doubling_rows(), models, **options)
    assert not any(model.requests for model in models)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_least_budget_pays_for_the_judge_too(preset, searched, monkeypatch):
    judge = Doubler("judge", 1, Price(0, 0, 0.05), otherwise=lambda request: "Score: 0.5")
    monkeypatch.setattr("moflow_nb.models.providers.LiteLLMModel", lambda name, **_: judge)
    options = {"grader": "judge:judge", "rubric": "Brief.", "objectives": ["accuracy", "cost"], "preset": preset}
    least = search(doubling_rows(), doublers(), 1, dry_run=True, **options).least_budget
    with pytest.raises(MoflowError, match="needs at least"):
        searched(doubling_rows(), doublers(), 0.15, **options)
    assert not judge.requests
    summary = searched(doubling_rows(), doublers(), least, **options)
    assert summary["front"] and summary["spent"] <= least
