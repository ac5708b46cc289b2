"""Picks under limits, on made-up fronts whose truth is known."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from checkout import ROOT

import moflow_nb as mf
from moflow_nb.evaluation.entries import bound, new_entry
from moflow_nb.evaluation.objectives import read_objectives, utility
from moflow_nb.front_ends.cli import main
from moflow_nb.models.store import Store
from moflow_nb.results.lookup import Front, OutOfReach, aim
from moflow_nb.results.outputs import repriced

CHEAP = {"cost": 1}


def entry(accuracy, cost=1.0, examples=40, name="m", errors=None):
    made = new_entry(mf.Workflow((mf.Step(name),)), {"accuracy": accuracy, "cost": cost}, examples)
    return made | ({"errors": dict(zip(made["objectives"], errors, strict=True))} if errors else {})


def meets(one, at_least=None, at_most=None, confidence=0.9):
    try:
        return Front([one]).best(CHEAP, at_least, at_most, confidence) == 0
    except OutOfReach:
        return False


def share_that_hold(posterior, confidence):
    """Of the cheapest picks under a floor that some entry clears, the share that truly meet it; and the share made."""
    rng, held = np.random.default_rng(0), []
    for _ in range(600):
        size, rows = rng.choice([5, 12, 40]), rng.choice([30, 60, 200])
        truths = rng.beta(12, 4, size)
        right, costs = rng.binomial(rows, truths), np.exp(8 * truths + rng.normal(0, 0.7, size))
        means = (right + 12) / (rows + 16) if posterior else right / rows
        errors = posterior and (1 / np.sqrt(rows + 17), 0)  # on the stabilised scale
        front = Front([entry(a, c, rows, errors=errors) for a, c in zip(means, costs, strict=True)])
        floor = rng.uniform(0.6, 0.85)
        try:
            held.append(truths[front.best(CHEAP, {"accuracy": floor}, None, confidence)] >= floor)
        except OutOfReach:
            assert truths.max() < floor + 5 * np.sqrt(floor * (1 - floor) / rows)
    return np.mean(held), len(held) / 600


@pytest.mark.parametrize("posterior", [False, True])
def test_the_best_of_many_truly_meets_its_limit_nine_times_in_ten(posterior):
    (held, made), (by_estimate, _) = share_that_hold(posterior, 0.9), share_that_hold(posterior, 0.5)
    assert held >= 0.9 > by_estimate + 0.05 and made > 0.7


def test_the_confidence_is_that_all_limits_hold_together():
    one = entry(0.8, errors=(0.03, 0.1))
    for z, alone, together in [(1.25, False, False), (1.31, True, False), (1.62, True, False), (1.67, True, True)]:
        floor, ceiling = {"accuracy": bound(one, "accuracy", -z)}, {"cost": bound(one, "cost", z)}
        assert meets(one, floor) == meets(one, None, ceiling) == alone
        assert meets(one, floor, ceiling) == together


def test_a_confidence_of_one_half_takes_the_estimates():
    rng = np.random.default_rng(0)
    for _ in range(300):
        (accuracies, costs), (floor, ceiling, weight) = (
            rng.integers(11, size=(2, 6)) / 10,
            rng.integers(11, size=3) / 10,
        )
        front = Front([entry(a, c) for a, c in zip(accuracies, costs, strict=True)])
        asked = ({"accuracy": weight, "cost": 1 - weight}, {"accuracy": floor}, {"cost": ceiling}, 0.5)
        scalarised = (weight + 1e-9) * accuracies + (1 - weight + 1e-9) * utility("cost", costs)
        if (within := (accuracies >= floor) & (costs <= ceiling)).any():
            assert front.best(*asked) == np.where(within, scalarised, -np.inf).argmax()
        else:
            with pytest.raises(mf.MoflowError, match="its estimate itself falls short"):
                front.best(*asked)


def test_an_entry_with_room_is_picked_however_many_rivals_it_has():
    front = Front([*(entry(0.9, 0.1) for _ in range(999)), entry(1.0, 0.5)])
    assert front.best(CHEAP, {"accuracy": 0.9}, {"cost": 1.0}) == 999
    assert meets(entry(0.5, 0.5, examples=3), None, {"cost": 1.0})


def test_limits_at_the_edges():
    exact = entry(0.7 - 0.4, 0.1 + 0.2, errors=(0, 0))
    assert meets(exact, {"accuracy": 0.3}, {"cost": 0.3}, 0.999) and not meets(exact, {"accuracy": 0.30001})
    assert meets(entry(0.7 - 0.4, 0.1 + 0.2), {"accuracy": 0.3}, {"cost": 0.3}, 0.5)
    assert meets(entry(0, 0), {"accuracy": 0, "cost": 0}, {"accuracy": 1, "cost": 0})
    assert meets(entry(1, errors=(0, 0)), {"accuracy": 1}) and meets(entry(1), {"accuracy": 1}, None, 0.5)
    assert not meets(entry(1), {"accuracy": 1}) and not meets(entry(1), {"accuracy": 90}, None, 0.5)


def test_a_refusal_names_the_nearest_and_about_as_many_examples_as_would_settle_it():
    rng = np.random.default_rng(0)
    for accuracy, rows in zip(rng.uniform(0.81, 0.86, 50), rng.integers(20, 80, 50), strict=True):
        front = Front([entry(0.7, name="far"), entry(accuracy, examples=rows, name="near")])
        said = rf"90% sure.*nearest is near, with accuracy {accuracy:.4g}.* \d\d% sure.*`refine`.*confidence=0.5"
        with pytest.raises(mf.MoflowError, match=said) as refused:
            front.best(CHEAP, {"accuracy": 0.8})
        more = int(re.search(r"about ([\d,]+) more", str(refused.value))[1].replace(",", ""))
        assert meets(entry(accuracy, examples=rows + 1.1 * more), {"accuracy": 0.8})
        assert not meets(entry(accuracy, examples=rows + 0.8 * more), {"accuracy": 0.8})
    with pytest.raises(mf.MoflowError, match="too near the limit"):
        Front([entry(0.8)]).best(CHEAP, {"accuracy": 0.8})


@pytest.mark.parametrize("confidence", [90, 1, 0.4, -1, float("nan"), "0.9", None, True])
def test_a_bad_confidence_is_refused_even_with_no_limit(confidence):
    for ask in [Front.best, aim]:
        with pytest.raises(mf.MoflowError, match="confidence must be"):
            ask(Front([entry(0.9)]), CHEAP, None, None, confidence)


def test_an_objective_cannot_be_named_confidence():
    def confidence(text, output):
        return 1

    with pytest.raises(mf.MoflowError, match="'confidence' will not do"):
        read_objectives(["accuracy", confidence])


def test_weights_read_a_presets_own_measures_until_the_prices_change():
    wordy = entry(0.9, 1, name="wordy") | {"utilities": {"accuracy": 0.9, "cost": 0.2}}
    terse = entry(0.8, 5, name="terse") | {"utilities": {"accuracy": 0.8, "cost": 0.9}}
    assert Front([wordy, terse]).best(CHEAP) == 1 and Front([wordy, terse]).best(CHEAP, None, {"cost": 2}) == 0
    prices = {name: mf.Price(0, 0, 1)._asdict() for name in ["wordy", "terse"]}
    usages = [{"entry": each, "search": {each["label"]: [0, 0, 1]}, "held_out": {}} for each in [wordy, terse]]
    summary = {"prices": prices, "baselines": [], "details": {}, "notes": []}
    for usd, cheapest in [(0.5, "wordy"), (0.1, "terse")]:
        front = repriced(summary, usages, {"terse": mf.Price(0, 0, usd)})["front"]
        assert front[Front(front).best(CHEAP)]["label"] == cheapest


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/run_format_1", tmp_path / "run")


def test_a_run_in_format_1_picks_under_limits_without_scipy(run, capsys):
    flow = mf.load(run).pick(cost=1)
    accuracy, cost = flow.objectives["accuracy"], flow.objectives["cost"]
    low, high = flow.estimate_intervals["accuracy"]
    assert low < accuracy <= high and f"({low:.1%} to {high:.1%}, n=" in repr(flow)
    assert mf.load(run).to_frame().set_index("workflow")["accuracy_low"][str(flow)] == low
    pick = ["pick", str(run), "--prefer", "cost=1", "--at-most"]
    assert main([*pick, f"cost={cost}", "--confidence", "0.5"]) == 0
    assert main([*pick, f"cost={cost}"]) == 2 and "confidence=0.5" in capsys.readouterr().err
    program = f"""import sys
from moflow_nb.front_ends.cli import main
sys.exit(main({[*pick, f"cost={2 * cost}"]}) or "scipy" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True).returncode == 0


def test_tried_holds_each_measured_workflow_once_and_the_result_says_why_it_stopped(run):
    old = mf.load(run)
    labels = [each["label"] for each in old.front]
    assert list(old.tried.query("on_front")["workflow"]) == labels and old.tried["workflow"].is_unique
    with Store(run) as store:
        store.put("tried", [entry(0.2, name="loser", examples=7, errors=(0.1, 0)), *old.front])
        store.put("summary", old.summary | {"details": {"stopped": "No pick could change."}})
    new = mf.load(run)
    loser = new.tried.set_index("workflow").loc["loser"]
    assert list(new.tried.query("on_front")["workflow"]) == labels and new.tried["workflow"].is_unique
    assert loser.search_examples == 7 and loser.accuracy_low < 0.2 < loser.accuracy_high and not loser.on_front
    assert "No pick could change." in repr(new) and "No pick could change." in new._repr_html_()
