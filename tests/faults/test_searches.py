"""Whole searches through real litellm: the bill, the budget, and stopping and going on."""

import json
import os
import random
import sys
from io import BytesIO, TextIOWrapper
from itertools import count
from pathlib import Path

import pytest
from chat_server import BAD_KEY, DROP, NO_CHOICES, NO_QUOTA, SERVER_ERROR, TOO_LONG, ChatServer, Fault, rate_limit
from toy_search import OPTIONS, PRICES, ROWS, served

import moflow_nb as mf
from moflow_nb.front_ends.cli import main
from moflow_nb.models import providers
from moflow_nb.models.providers import resolve_models
from moflow_nb.models.store import Store

KEY = "made-up-key-0123456789"


def search(server, budget=10.0, run="run", **options):
    return mf.search(ROWS, list(PRICES), budget, run=run, api_base=server.url, prices=PRICES, **OPTIONS | options)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    with ChatServer(served, prices=PRICES) as server:
        return search(server, run=tmp_path_factory.mktemp("run")), server


def test_the_spend_is_the_bill(undisturbed):
    result, server = undisturbed
    assert result.spent == pytest.approx(server.billed, abs=1e-9) and result.spent > 0


def test_the_command_line_keeps_to_the_budget_and_keeps_no_key(capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    Path("rows.json").write_text(json.dumps(ROWS))
    Path("prices.json").write_text(json.dumps(PRICES))
    Path("settings.ini").write_text("".join(f"[model {name}]\nmax_tokens = 8\n" for name in PRICES))
    with ChatServer(served, prices=PRICES) as server:
        address = server.url.replace("//", f"//me:{KEY}@")
        command = "search rows.json --models small medium large --budget 0.02 --run run --parallel 64 --json"
        command = [*command.split(), "--api-base", address, "--prices", "prices.json"]
        assert main(command) == 0
        printed, requests = capsys.readouterr(), len(server.requests)
        assert 0.005 < json.loads(printed.out)["spent"] == pytest.approx(server.billed, abs=1e-9)
        assert server.billed <= 0.02
        assert main(command) == 0 and capsys.readouterr().out == printed.out
        assert main(["pick", "run", "--prefer", "accuracy=1", "--save", "flow.yaml"]) == main(["front", "run"]) == 0
        assert len(server.requests) == requests
    written = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert not any(KEY.encode() in content for content in [*written, printed.out.encode(), printed.err.encode()])


def test_faults_that_pass_and_a_quota_that_ends_change_no_result(undisturbed):
    turns, faults = count(1), {3: rate_limit(0.05), 9: SERVER_ERROR, 14: DROP, 30: NO_CHOICES}

    def reply(body):
        return NO_QUOTA if (turn := next(turns)) >= 60 else faults.get(turn) or served(body)

    with ChatServer(reply, prices=PRICES) as server:
        with pytest.raises(mf.MoflowError, match=r"quota.*same command resumes"):
            search(server)
        assert mf.load("run").spent >= server.billed
        server.reply = served
        result = search(server)
    assert result.front == undisturbed[0].front and result.spent >= server.billed
    assert len(server.charges) == len(undisturbed[1].charges) + 2  # the two replies that were lost


STATUSES = [400, 400, 400, 401, 402, 403, 404, 405, 408, 409, 413, 418, 422, 424, 429, 451, 499, 500, 502, 503, 529]
WORDS = (
    "too many large long tokens request limit model invalid exceeded maximum blocked rejected input size unsupported"
)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 2))))
def test_errors_of_any_status_and_wording_on_a_third_of_the_calls_change_no_result(seed, undisturbed):
    rng = random.Random(seed)

    def reply(body):
        fault = Fault(rng.choice(STATUSES), " ".join(rng.choices(WORDS.split(), k=6)))
        return fault if rng.random() < 1 / 3 else served(body)

    with ChatServer(reply, prices=PRICES) as server:
        result = search(server)
    assert result.front == undisturbed[0].front and result.spent == pytest.approx(server.billed)


@pytest.mark.parametrize("hidden", [900, 20_000])
def test_hidden_tokens_stay_within_the_budget(hidden):
    with ChatServer(served, prices=PRICES, hidden_tokens=hidden) as server:
        result = search(server, budget := hidden / 2000)
    assert budget / 3 < server.billed <= budget and result.spent == pytest.approx(server.billed)


def test_a_model_past_its_date_is_named_once(caplog):
    providers._listing.cache_clear()
    resolve_models(["gpt-5-mini", "gpt-6-luna"]), resolve_models(["gpt-5-mini"])
    assert [record.args[0] for record in caplog.records if "deprecation" in record.msg] == ["gpt-5-mini"]


def test_moflow_run_keeps_to_a_budget_and_resumes_without_paying_twice(capsys, monkeypatch):
    monkeypatch.setenv("MY_SERVER", KEY)
    mf.Flow(mf.Workflow((mf.Step("small", max_tokens=8), mf.Step("large", max_tokens=8)))).save("flow.yaml")
    Path("rows.json").write_text(json.dumps(ROWS))
    Path("prices.json").write_text(json.dumps(PRICES))
    with ChatServer(served, prices=PRICES) as server:
        command = "run flow.yaml rows.json --run run --prices prices.json --json --api-key-env MY_SERVER --api-base"
        main([*command.split(), server.url, "--budget", "0.015"])
        unpaid = [row for row in json.loads(capsys.readouterr().out) if "budget" in row.get("failure", "")]
        assert 0 < len(unpaid) < len(ROWS) and server.billed <= 0.015
        assert main([*command.split(), server.url, "--budget", "1"]) == 0
    assert all(row["answer"] for row in json.loads(capsys.readouterr().out)) and len(server.requests) == 2 * len(ROWS)
    assert {(each["authorization"], each["max_tokens"]) for each in server.requests} == {(f"Bearer {KEY}", 8)}


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp932"])
def test_a_console_gets_text_that_it_can_encode(encoding, monkeypatch):
    flow = mf.Flow(mf.Workflow((mf.Step("small"), mf.Step("large", name="café 茶"))))
    monkeypatch.setattr(sys, "stdout", console := TextIOWrapper(BytesIO(), encoding, write_through=True))
    print(flow)
    expected = {"cp1252": r"-> large (café \u8336)", "ascii": r"-> large (caf\xe9 \u8336)", "cp932": "→ large (caf"}
    assert expected[encoding] in console.buffer.getvalue().decode(encoding)


def test_a_bad_key_stops_the_run_and_leaves_a_run_that_opens(capsys):
    with ChatServer(lambda body: BAD_KEY) as server, pytest.raises(mf.MoflowError, match="Incorrect API key"):
        search(server, parallel=4)
    assert len(server.requests) <= 4 * providers.SET_UP_ATTEMPTS
    assert main(["front", "run", "--json"]) == 0
    assert json.loads(capsys.readouterr().out).items() >= {"spent": 0, "front": [], "finished": False}.items()
    assert main(["front", "run"]) == 0 and main(["pick", "run"]) == 2


def test_lost_replies_do_not_starve_the_held_out_check():
    turns = count(1)
    with ChatServer(lambda body: DROP if next(turns) % 4 == 0 else served(body), prices=PRICES) as server:
        result = search(server, budget=1.5, parallel=1)  # or a race decides which replies are lost
    assert 1 < result.spent <= 1.5 and server.billed <= result.spent
    assert all(entry["held_out"] for entry in result.front)


def test_prompts_that_are_too_long_fail_only_that_model_and_cut_off_replies_are_reported():
    blank = Fault(replace={"choices": [{"message": {"role": "assistant", "content": None}, "finish_reason": "length"}]})
    faults = {"small": TOO_LONG, "medium": blank}
    with ChatServer(lambda body: faults.get(body["model"]) or served(body), prices=PRICES) as server:
        result = search(server)
    assert result.pick(accuracy=1).objectives["accuracy"] > 0.7
    assert not any(step["model"] == "small" for entry in result.front for step in entry["workflow"]["steps"])
    assert any("medium were cut off" in note for note in result.notes)
    assert any("small turned down" in note for note in result.notes)


@pytest.mark.parametrize("provider", ["huggingface", "oobabooga"])
def test_someone_elses_workflow_or_run_cannot_choose_where_the_key_goes(provider, monkeypatch, undisturbed):
    monkeypatch.setenv("HUGGINGFACE_API_KEY", KEY)
    with ChatServer() as server:
        workflow = {"steps": [{"model": f"{provider}/{server.url}"}]}
        Path("named.yaml").write_text(json.dumps(workflow))
        Path("keyed.yaml").write_text(json.dumps({"steps": [{"model": "m", "api_base": server.url}]}))
        with Store("run") as store:
            summary = undisturbed[0].summary
            store.put("summary", summary | {"front": [summary["front"][0] | {"workflow": workflow}]})
        for flow in [lambda: mf.load("named.yaml"), lambda: mf.load("keyed.yaml"), lambda: mf.load("run").pick(cost=1)]:
            with pytest.raises(mf.MoflowError, match=r"address|unknown key 'api_base'"):
                flow()("hello")
    assert not server.requests
