import gzip
import json
import shlex

import record_demo

import moflow_nb as mf
from moflow_nb.evaluation.entries import is_one_call
from moflow_nb.front_ends.cli import main
from moflow_nb.front_ends.demo import BASELINE, DATA, ROLES
from moflow_nb.jobs.edits import read_roles
from moflow_nb.workflows.examples import plain


def lines_in(folder):
    return [json.loads(line) for line in gzip.decompress((folder / "responses.jsonl.gz").read_bytes()).splitlines()]


def assert_same_recording(folder, name):
    assert mf.read_recording(folder).examples == mf.read_recording(DATA / name).examples
    assert lines_in(folder) == lines_in(DATA / name)


def test_the_script_asks_about_the_tickets_what_the_recording_holds(tmp_path):
    record_demo.record_demo(tmp_path, mf.read_recording(DATA / "demo").models, tmp_path / "run")
    assert_same_recording(tmp_path, "demo")


def test_the_script_asks_about_the_chain_what_the_recording_holds(tmp_path, monkeypatch):
    replays = {model.name: model for model in mf.read_recording(DATA / "demo_chain").models}
    monkeypatch.setattr(record_demo, "Remembering", lambda model, max_tokens: replays[model])
    record_demo.record_chain(tmp_path)
    assert_same_recording(tmp_path, "demo_chain")


def test_the_tickets_differ_from_each_other_and_from_the_worked_examples():
    tickets = {plain(each.input) for each in mf.read_recording(DATA / "demo").examples}
    worked = {plain(each.input) for role in read_roles(ROLES) for each in role.examples}
    assert len(tickets) == 300 and len(worked) == 20 and not tickets & worked
    assert sum(file.stat().st_size for file in DATA.glob("demo*/*")) < 2e6


def test_the_demo_beats_its_baseline_and_its_next_steps_work(tmp_path, capsys):
    main(["demo", "--run", str(folder := tmp_path / "my runs")])
    said, result = capsys.readouterr().out, mf.load(folder / "search")
    best = result.pick(accuracy=1)
    assert best.held_out["accuracy"] >= 0.85 and best.entry["held_out_examples"]["accuracy"] >= 80
    assert best.intervals["accuracy"][0] > result.outputs(BASELINE)["score"].mean()
    assert not all(map(is_one_call, result.front))

    assert str(report := folder / "search/report.html") in said and report.exists()
    commands = [shlex.split(line)[1:] for line in said.partition("\nNext, ")[2].splitlines() if "  moflow " in line]
    assert len(commands) == 2 and not any(map(main, commands))
