"""A search and a reconstruction that release 0.1 stored open whole, pick, and go on. Never write the archive again."""

import json
import tarfile

import pytest
import released_jobs
from checkout import ROOT

import moflow_nb as mf
from moflow_nb.front_ends.cli import main


@pytest.fixture
def runs(tmp_path):
    with tarfile.open(ROOT / "tests" / "fixtures" / "jobs_format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return {"search": tmp_path / "search_format_1", "reconstruct": tmp_path / "reconstruction_format_1"}


@pytest.mark.parametrize(
    ("job", "entries", "events", "usd"), [("search", 7, 722, 0.2405), ("reconstruct", 2, 49, 0.039)]
)
def test_it_opens_and_shows_itself(job, entries, events, usd, runs, tmp_path, capsys):
    result = mf.load(runs[job])
    assert (len(result.front), len(result.trace), result.spent) == (entries, events, pytest.approx(usd))
    assert len(result.to_frame()) == result.tried["on_front"].sum() == entries
    result.report(tmp_path / "report.html")
    assert result.explore() and result.plot().axes
    for shown in (repr(result), result._repr_html_(), (tmp_path / "report.html").read_text("utf-8")):
        assert all(entry["label"] in shown for entry in result.front)
    for place in range(entries):
        result[place].save(tmp_path / "flow.yaml")
        assert mf.load(tmp_path / "flow.yaml").workflow == result[place].workflow and repr(result[place])
    assert main(["front", str(runs[job])]) == 0 and capsys.readouterr().out
    assert main(["pick", str(runs[job]), "--prefer", "cost=1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["label"] == result.front[-1]["label"]


def test_a_search_picks_as_it_did_and_keeps_its_coverage_and_usage(runs):
    result = mf.load(runs["search"])
    assert result.pick(accuracy=1) is result[0] and str(result.pick(cost=1)) == "small"
    assert result.pick(cost=1, at_least={"accuracy": 0.9}, confidence=0.5) is result[4]
    assert result.pick(cost=1, at_least={"accuracy": 0.6}).objectives["accuracy"] > 0.8
    assert len(result.coverage()) > 5
    cheaper = result.reprice({"large": {"input_usd_per_mtok": 0, "output_usd_per_mtok": 0, "usd_per_call": 1e-5}})
    assert cheaper.pick(cost=1).objectives["cost"] == pytest.approx(1e-5, rel=0.05)


def test_a_reconstruction_keeps_its_findings_and_pairs(runs):
    found = mf.load(runs["reconstruct"])
    assert str(found.pick(fidelity=1)) == "a → b" and found.steps["lost_without"].tolist() == pytest.approx([1, 0.5])
    assert len(found.pairs) == 10 and "bagreen" in found.diff(chain=1)._repr_html_()


def test_a_search_goes_on_from_its_front_within_a_raised_budget(runs):
    before = mf.load(runs["search"])
    after = released_jobs.search(runs["search"], 0.3, asked := [])
    paid = sum({"small": 0.0005, "large": 0.003}[name] for name, _ in asked)
    assert after.summary["finished"] and after.spent == pytest.approx(before.spent + paid) and after.spent <= 0.3
    assert {entry["label"] for entry in before.front} <= {node.label for node in after.trace.nodes}
    assert after.front[0]["objectives"]["accuracy"] > 0.85


def test_a_reconstruction_goes_on_and_pays_for_no_call_again(runs):
    after = released_jobs.reconstruct(runs["reconstruct"], 0.3, asked := [])
    assert str(after[0]) == "a → b" and after.spent == pytest.approx(0.039 + 0.001 * len(asked))
    assert not [messages for name, messages in asked if name == "a" and "Previous" not in messages[-1]["content"]]


def test_a_new_search_can_start_from_it(runs, tmp_path):
    small = mf.function_model(lambda messages: "Answer: 2", name="small", price=mf.Price(0, 0, 0.001), timed=False)
    rows = [{"input": f"{n} over {n} doubled?", "target": 2} for n in range(1, 21)]
    options = {"objectives": ["accuracy", "cost"], "proposer": False, "run": tmp_path / "new", "progress": False}
    assert str(mf.search(rows, [small], 0.03, start_from=runs["search"], **options).pick(cost=1)) == "small"
