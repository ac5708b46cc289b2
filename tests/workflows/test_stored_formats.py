"""The files in tests/fixtures were written by the release that brought in their format. Never write them again."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import moflow_nb as mf
from moflow_nb.front_ends.cli import main
from moflow_nb.models import store
from moflow_nb.models.calls import Request
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows import workflow
from moflow_nb.workflows.workflow import Step, Worked, Workflow

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FIXTURES / "run_format_1", tmp_path / "run")


def test_each_format_has_a_fixture():
    assert (FIXTURES / f"run_format_{store.FORMAT}").is_dir()
    assert (FIXTURES / f"workflow_format_{workflow.FORMAT}.yaml").is_file()


def test_workflow_format_1():
    steps = (
        Step("small", role="You write code.\nBe brief.", examples=(Worked("1 + 1", "2"),), temperature=0.2, samples=3),
        Step("medium", vote=True),
        Step("large", pattern="modify", tools=("run tests",), sees="all", when="tests fail", repeat=2),
    )
    loaded = mf.load(FIXTURES / "workflow_format_1.yaml").workflow
    assert loaded == Workflow(steps, "Answer in {braces}, café style.") and loaded.steps[0].name == "coder"


def test_run_format_1_opens(run):
    result = mf.load(run)
    assert result.spent > 0 and len(result.trace) > 0 and "small" in result._repr_html_()
    assert str(result.pick(cost=1)) == "small" and result.pick(cost=1).held_out["cost"] == pytest.approx(0.001)
    assert main(["front", str(run)]) == main(["pick", str(run), "--prefer", "cost=1"]) == 0


def test_the_calls_in_run_format_1_are_not_paid_for_again(run):
    silent = mf.function_model(lambda messages: pytest.fail("asked again"), name="small", price=mf.Price(0, 0, 0.001))
    with store.Store(run) as stored:
        (call,) = Ledger({"small": silent}, stored).fetch([Request("small", (("user", "Say 2"),))])
    assert call.reply.text.startswith("Answer: ")


@pytest.mark.parametrize(
    "fault",
    [
        "failed = 1, reply = json_set(reply, '$.text', '', '$.failure', 'Too many tokens')",
        "cut_off = 1, reply = json_set(reply, '$.text', '')",
    ],
)
def test_the_failures_in_run_format_1_are_asked_again(fault, run):
    with closing(sqlite3.connect(run / "run.sqlite")) as db:
        db.executescript(f"UPDATE calls SET {fault}")
    spent, healthy = mf.load(run).spent, mf.function_model(lambda _: "2", name="small", price=mf.Price(0, 0, 0.001))
    with store.Store(run) as stored:
        (call,) = Ledger({"small": healthy}, stored).fetch([Request("small", (("user", "Say 2"),))])
    assert call.reply.text == "2" and mf.load(run).spent == pytest.approx(spent + 0.001) and mf.load(run).front


def test_run_format_2_keeps_its_calls(tmp_path):
    silent = mf.function_model(lambda messages: pytest.fail("asked again"), name="small", price=mf.Price(0, 0, 0.001))
    with store.Store(shutil.copytree(FIXTURES / "run_format_2", tmp_path / "run")) as stored:
        ledger = Ledger({"small": silent}, stored)
        request = Request("small", (("user", "Say 2"),), max_tokens=16, reasoning_effort="low")
        answered, refused = ledger.fetch([request, Request("small", (("user", "Say too much"),))])
    assert (answered.reply.text, answered.cost, refused.reply.failure) == ("2", 0.002, "too long")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 99", "format 99"),
        ("PRAGMA application_id = 0", "holds no run"),
        ("CREATE TRIGGER free AFTER INSERT ON charges BEGIN DELETE FROM charges; END", "SQL of its own"),
        ("DROP TABLE charges", "no such table"),
        ("UPDATE facts SET value = '{'", "Cannot use the run"),
        ("UPDATE charges SET usd = 'much'", "Cannot use the run"),
    ],
)
def test_a_run_that_is_not_ours_is_refused(change, cause, run):
    with closing(sqlite3.connect(run / "run.sqlite")) as db:
        db.executescript(change)
    with pytest.raises(mf.MoflowError, match=cause):
        mf.load(run)


def test_a_file_that_is_no_run_is_left_alone(tmp_path):
    (tmp_path / "run.sqlite").write_text(text := "my notes " * 100)
    with pytest.raises(mf.MoflowError, match="not a database"):
        store.Store(tmp_path)
    assert (tmp_path / "run.sqlite").read_text() == text
