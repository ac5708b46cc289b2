import json
import re

import pytest
import yaml
from chat_server import ChatServer, last_message

from moflow_nb.front_ends.cli import main

PRICES = {
    "small": {"input_usd_per_mtok": 0.1, "output_usd_per_mtok": 0.1},
    "large": {"input_usd_per_mtok": 3.0, "output_usd_per_mtok": 3.0},
}


def doubling(body):
    if not (asked := re.match(r"Double (\d+)", last_message(body))):
        return "I only double numbers."
    number = int(asked[1])
    right = body["model"] == "large" or number % 2
    return f"Twice {number} is what you get when you add {number} to itself.\nAnswer: {2 * number if right else 1}"


@pytest.fixture
def moflow(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"Double {number} please,{2 * number}\n" for number in range(40))
    (tmp_path / "examples.csv").write_text(f"input,target\n{rows}")
    (tmp_path / "prices.json").write_text(json.dumps(PRICES))

    def run(command):
        code, (out, err) = main(command.split()), capsys.readouterr()
        return code, json.loads(out) if "--json" in command and not code else out, err

    return run


def test_search_front_pick_and_run(moflow, tmp_path):
    with ChatServer(doubling, prices=PRICES) as server:
        served = f"--api-base {server.url} --prices prices.json --json"
        search = (
            f"search examples.csv --models small large --budget 0.05 --run first --objectives accuracy cost {served}"
        )
        code, found, _ = moflow(search)
        assert code == 0 and found["spent"] == pytest.approx(server.billed)
        calls = len(server.requests)

        assert moflow(search)[1] == moflow("front first --json")[1] == found
        assert moflow("pick first --prefer cost=1 --json")[1]["label"] == "small"
        _, entry, _ = moflow("pick first --prefer cost=1 --at-least accuracy=0.9 --save flow.yaml --json")
        assert entry in found["front"] and entry["held_out"]["accuracy"] == 1
        assert yaml.safe_load((tmp_path / "flow.yaml").read_text()) == entry["workflow"]
        code, _, error = moflow("pick first --at-least accuracy=0.9 --at-most cost=1e-9")
        assert code == 2 and "The nearest is" in error
        assert len(server.requests) == calls

        (tmp_path / "inputs.txt").write_text("Double 101 please\nDouble 50 please\nDouble 101 please\n")
        _, rows, _ = moflow(f"run flow.yaml inputs.txt {served}")
        assert [(row["input"].split()[1], row["answer"]) for row in rows] == [
            ("101", "202"),
            ("50", "100"),
            ("101", "202"),
        ]


def test_reconstruct_names_the_model(moflow, tmp_path):
    inputs = [f"Double {number} please" for number in range(30)]
    outputs = [doubling({"model": "small", "messages": [{"content": text}]}) for text in inputs]
    pairs = [{"input": text, "output": output} for text, output in zip(inputs, outputs, strict=True)]
    (tmp_path / "pairs.json").write_text(json.dumps(pairs))
    with ChatServer(doubling, prices=PRICES) as server:
        served = f"--api-base {server.url} --prices prices.json --json"
        code, found, _ = moflow(f"reconstruct pairs.json --models large small --budget 0.05 --run box {served}")
    assert code == 0 and list(found["front"][0]["objectives"]) == ["fidelity", "cost"]
    assert moflow("pick box --prefer fidelity=1 --json")[1]["label"] == "small"


MODELS = "--models small large --prices prices.json"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("", "COMMAND"),
        ("front missing", "missing does not exist"),
        ("front .", "not a run folder"),
        ("pick . --prefer accuracy", "NAME=NUMBER"),
        ("run examples.csv examples.csv", "not a workflow"),
        (f"search missing.csv {MODELS} --budget 1", "missing.csv"),
        (f"search examples.csv {MODELS}", "budget"),
        (f"search examples.csv {MODELS} --budget nan", "budget"),
        (f"search examples.csv {MODELS} --budget 0.000001", "needs at least $"),
        (f"search examples.csv {MODELS} --budget 1 --holdout 1", "holdout"),
        (f"search examples.csv {MODELS} --budget 1 --objectives beauty", "beauty"),
        (f"search examples.csv {MODELS} --budget 1 --grader lenient", "lenient"),
        (f"search examples.csv {MODELS} --budget 1 --backup best", "best"),
        ("search examples.csv --models no-such-model --budget 1", "No price is known"),
        (f"reconstruct examples.csv {MODELS} --budget 1 --max-length 0", "length"),
    ],
)
def test_a_wrong_call_exits_2_with_one_line(moflow, tmp_path, command, cause):
    with ChatServer() as server:
        code, out, error = moflow(command.replace(MODELS, f"{MODELS} --api-base {server.url}"))
    assert (code, out, server.requests) == (2, "", [])
    assert cause in error and error.count("\n") == 1
    assert not (tmp_path / "runs").exists()


def test_a_dry_run_calls_nothing(moflow, tmp_path):
    with ChatServer() as server:
        code, forecast, _ = moflow(f"search examples.csv {MODELS} --api-base {server.url} --budget 1 --dry-run --json")
    assert not server.requests
    assert code == 0 and forecast["usd_per_call"]["large"] > forecast["usd_per_call"]["small"]
    assert not (tmp_path / "runs").exists()
