import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from chat_server import ChatServer
from simulated import TWO, Doubler, doublers, doubling_rows, short_searches  # noqa: F401

from moflow_nb import MoflowError, Price, load, search
from moflow_nb.evaluation.entries import is_one_call
from moflow_nb.models.store import Store
from moflow_nb.workflows.examples import read_task, split

pytestmark = pytest.mark.usefixtures("short_searches")
OPTIONS = {"objectives": TWO, "progress": False, "proposer": False, "worked": 0}


@pytest.fixture(scope="module")
def models():
    return doublers()


@pytest.fixture(scope="module")
def result(models, tmp_path_factory):
    return search(doubling_rows(), models, 0.02, run=tmp_path_factory.mktemp("run"), **OPTIONS)


def test_picks_from_many_threads_are_those_from_one(result, models):
    shared, weights = load(result.folder, models=models), np.random.default_rng(0).random(200).tolist()
    with ThreadPoolExecutor(16) as threads:
        picks = list(threads.map(lambda w: shared.pick(accuracy=w, cost=1 - w), weights))
        runs = list(threads.map(lambda n: picks[n](f"Double {n}."), range(40)))
    assert all(pick is shared.pick(accuracy=w, cost=1 - w) for pick, w in zip(picks, weights, strict=True))
    assert [run.output for run in runs] == [picks[n](f"Double {n}.").output for n in range(40)]


def test_a_saved_workflow_runs_in_two_lines_without_notebook_or_plotting_packages(tmp_path):
    (tmp_path / "flow.yaml").write_text("steps: [{model: m}]")
    with ChatServer(lambda body: "Answer: 42") as server:
        program = f"""import moflow_nb as mf
print(mf.load("flow.yaml", api_base="{server.url}")("6 x 7?").answer)
import sys
print(sorted({{"matplotlib", "IPython", "ipywidgets", "nbdev", "pandas", "networkx"}} & set(sys.modules)))"""
        done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "42\n[]\n", done.stderr


def test_new_prices_rerank_with_no_call_and_match_a_real_run(result, models):
    before, prices = sum(len(model.requests) for model in models), {"large": Price(0.01, 0.02)}
    cheaper = load(result.folder, models=models).reprice(prices)
    assert sum(len(model.requests) for model in models) == before
    assert "large" not in str(result.pick(cost=1)) and str(cheaper.pick(cost=1)) == "large"
    assert set(cheaper.tried["cost"]) == {entry["objectives"]["cost"] for entry in cheaper.front + cheaper.baselines}
    held_out = split(read_task(doubling_rows()).examples, 0.3, np.random.default_rng(0))[1]
    for flow in (cheaper[place] for place, entry in enumerate(cheaper.front) if entry["held_out"]):
        runs = flow.map(held_out[: flow.entry["held_out_examples"]["cost"]])
        assert flow.held_out["cost"] == pytest.approx(np.mean([run.cost for run in runs]))


def test_the_old_prices_give_the_old_costs(result):
    same = result.reprice({"large": Price(1, 1)}).reprice({"large": Price(3, 12)})
    assert same.pick(cost=1).objectives == pytest.approx(result.pick(cost=1).objectives)
    assert same.pick(cost=1).intervals["cost"] == pytest.approx(result.pick(cost=1).intervals["cost"])
    with pytest.raises(MoflowError, match="name none of this run's models"):
        result.reprice({"lrage": Price(1, 1)})


def test_coverage_names_a_front_entry_for_each_preference(result):
    table = load(result.folder).coverage()
    assert table["mean loss"].is_monotonic_decreasing and table["mean loss"].between(0, 0.2).all()
    assert all(row.pick == str(result.pick(accuracy=row.accuracy, cost=row.cost)) for row in table.itertuples())


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_refine_goes_on_in_the_same_folder_within_its_budget(preset, tmp_path):
    models = doublers()
    first = search(
        doubling_rows(150), models, 0.01 if preset == "default" else 0.04, run=tmp_path, preset=preset, **OPTIONS
    )
    refined = first.refine(0.005, cost=1, at_least={"accuracy": 0.85})
    assert first.spent < refined.spent <= first.spent + 0.005 and refined.folder == first.folder
    assert load(tmp_path).front == refined.front
    asked = [request for model in models for request in model.requests]
    assert len(asked) == len(set(asked))


def test_rescoring_shows_what_a_swap_moved(result, tmp_path):
    broken = Doubler("broken", 0.05, Price(0.1, 0.4))
    again = result.rescore(doubling_rows(60, start=500), budget=0.05, swap={"small": broken}, run=tmp_path)
    accuracy = again.moved.query("objective == 'accuracy'").set_index("workflow")
    assert accuracy["moved"]["broken"] and not accuracy["moved"]["large"]
    assert "large" in str(again.pick(accuracy=1)) and again.pick(cost=1)("Double 4.").calls[0].request.model == "broken"
    assert again.spent <= 0.05 and load(tmp_path).moved.equals(again.moved) and "broken" in repr(again)


def test_every_pick_stands_beside_a_single_call(result):
    frame = result.to_frame()
    assert len(frame) == len(result.front) and frame["best_single"].notna().all()
    assert (frame["held_out_accuracy_low"] <= frame["held_out_accuracy"]).all()
    for place, entry in enumerate(result.front):
        single, uses, verdict = result[place].worth
        assert verdict in repr(result[place]) and is_one_call(single)
        assert (verdict == "This is a single call.") == is_one_call(entry) and "best" not in verdict
        if uses:
            saving = single["objectives"]["cost"] - entry["objectives"]["cost"]
            assert (uses - 1) * saving < result.spent <= uses * saving
    assert frame["pays_after_uses"].notna().any()


def test_a_result_says_when_one_plain_call_is_best(tmp_path):
    found = search(doubling_rows(), [Doubler("perfect", 1, Price(1, 1))], 0.02, run=tmp_path, **OPTIONS)
    assert [entry["label"] for entry in found.front] == ["perfect"] and "One plain call is best" in repr(found)


def test_the_report_is_one_file_in_which_text_stays_text(result, tmp_path):
    hostile = load(result.folder)
    hostile.summary = json.loads(json.dumps(hostile.summary).replace("small", "<script>small"))
    hostile.report(tmp_path / "new" / "report.html")
    page = (tmp_path / "new" / "report.html").read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;small" in page and "mean loss" in page
    assert 'src="http' not in page and "src='http" not in page


def test_a_run_with_no_front_opens_and_says_so(result, tmp_path):
    with Store(tmp_path) as store:
        store.put("summary", result.summary | {"front": [], "baselines": [], "details": {}, "finished": False})
    empty = load(tmp_path)
    empty.report(tmp_path / "report.html")
    assert "not finished" in repr(empty) and empty.to_frame().empty
    for question in [empty.pick, empty.coverage, lambda: empty.reprice({"small": Price(1, 1)})]:
        with pytest.raises(MoflowError):
            question()


def test_a_loaded_result_can_be_explored(result):
    from ipywidgets import Widget

    assert isinstance(load(result.folder).explore(), Widget)


def test_a_later_search_in_its_folder_changes_no_earlier_result(tmp_path):
    first = search(doubling_rows(), doublers(), 0.005, run=tmp_path, **OPTIONS)
    loaded, prices = load(tmp_path), {"large": Price(0.01, 0.02)}
    tried, repriced = load(tmp_path).tried, first.reprice(prices).front
    assert not search(doubling_rows(), doublers(), 0.02, run=tmp_path, **OPTIONS).tried.equals(tried)
    assert first.tried.equals(tried) and loaded.tried.equals(tried) and loaded.reprice(prices).front == repriced
