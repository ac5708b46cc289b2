"""A schema reaches real servers in their own terms, and a row is never its own worked example."""

import json
import re
from dataclasses import replace

import pytest
from chat_server import ChatServer, Fault, last_message

import moflow_nb as mf
from moflow_nb.models.calls import Request
from moflow_nb.models.providers import LiteLLMModel
from moflow_nb.workflows.worked import Worked

LABELS = ["blue", "green", "red"]
ROWS = [{"input": f"Thing {number} is here", "target": LABELS[number % 3]} for number in range(60)]
ENUM = {"type": "string", "enum": LABELS}
OPTIONS = {"objectives": ["accuracy", "cost"], "progress": False, "proposer": False}


def label_of(text):
    return LABELS[int(re.search(r"\d+", text)[0]) % 3]


def form_in(body):
    return body.get("format") or body.get("response_format", {}).get("json_schema", {}).get("schema")


def obeying(body):
    """It is right only when it is held to a form."""
    if not (form := form_in(body)):
        return "It is hard to say."
    label = label_of(last_message(body))
    return json.dumps(label if form["type"] == "string" else dict.fromkeys(form["properties"], label))


def ignoring(body):
    """It is right only when it is shown examples."""
    return label_of(last_message(body)) if len(body["messages"]) > 2 else "It is hard to say."


def refusing(fault):
    return lambda body: fault if form_in(body) else ignoring(body)


def served(reply):
    """A server that speaks Ollama's protocol at Ollama's path."""

    def answer(body):
        if "messages" not in body:
            return Fault(404)
        if isinstance(text := reply(body), Fault) or body["path"] != "/api/chat":
            return text
        said = {"model": body["model"], "message": {"role": "assistant", "content": text}, "done": True}
        return Fault(raw=json.dumps(said | {"prompt_eval_count": 20, "eval_count": 3}).encode())

    return ChatServer(answer)


def reach(server, model):
    return {"api_base": server.url.removesuffix("/v1" * model.startswith("ollama/")), "prices": server.prices(model)}


@pytest.mark.parametrize("model", ["m", "ollama/m"])
def test_labels_are_enforced_in_each_routes_own_terms(model):
    with served(obeying) as server:
        asked = Request(model, (("user", "Thing 2"),), schema=json.dumps(ENUM))
        assert LiteLLMModel(model, api_base=reach(server, model)["api_base"])(asked).text == "red"
    (form,) = filter(None, map(form_in, server.requests))
    assert (form if "ollama" in model else form["properties"]["answer"]) == ENUM


@pytest.mark.parametrize(("model", "as_json"), [("m", False), ("m", True), ("ollama/m", False)])
def test_a_search_finds_that_a_schema_helps_and_the_saved_workflow_sends_it(model, as_json, tmp_path):
    rows = [row | {"target": json.dumps({"colour": row["target"]})} for row in ROWS] if as_json else ROWS
    with served(obeying) as server:
        result = mf.search(rows, [model], 0.2, run=tmp_path / "run", **reach(server, model), **OPTIONS)
        (flow := result.pick(accuracy=1)).save(tmp_path / "flow.yaml")
        assert flow.held_out["accuracy"] == 1 and flow.workflow.steps[0].schema
        assert mf.load(tmp_path / "flow.yaml", **reach(server, model))("Thing 101").output == rows[2]["target"]


UNHELPFUL = {
    "ignores it": ignoring,
    "names it": refusing(Fault(400, "'response_format' of type 'json_schema' is not supported with this model.")),
    "says nothing": refusing(Fault(422, "Unprocessable request.")),
    "breaks on it": refusing(Fault(500, "Failed to compile the grammar for this schema.")),
}


@pytest.mark.parametrize(("model", "way"), [*(("m", way) for way in UNHELPFUL), ("ollama/m", "names it")])
def test_a_server_that_refuses_or_ignores_a_schema_does_not_stop_a_search(model, way, tmp_path, monkeypatch):
    monkeypatch.setattr("moflow_nb.models.ledger.FIRST_REST", 1e-4)
    with served(UNHELPFUL[way]) as server:
        result = mf.search(ROWS, [model], 0.2, run=tmp_path, **reach(server, model), **OPTIONS)
    assert result.pick(accuracy=1).held_out["accuracy"] == 1
    assert any(map(form_in, server.requests))


def numbers_in(messages):
    """Those of the examples, and that of the row which is asked."""
    *shown, own = (re.search(r"\d+", each["content"])[0] for each in messages if each["role"] == "user")
    return shown, own


@pytest.mark.parametrize("nearest", [0, 2])
def test_a_saved_workflow_does_not_show_an_input_its_own_answer(nearest):
    seen, examples = [], tuple(Worked(row["input"], row["target"]) for row in ROWS[:5])
    model = mf.function_model(lambda messages: seen.append(numbers_in(messages)) or "red", name="m")
    mf.Flow(mf.Workflow((mf.Step("m", examples=examples, nearest=nearest),)), [model])(" THING 3  is here")
    ((shown, own),) = seen
    assert own not in shown and len(shown) == (nearest or 4)


def two_steps(row, ask):
    return ask("label", "Label " + ask("read", f"Read {row['input']}"))


@pytest.mark.parametrize("program", [None, two_steps])
def test_no_row_is_its_own_example_as_a_duplicate_a_paraphrase_or_a_later_steps_input(program, tmp_path):
    rows = [row | {"paraphrases": [row["input"].replace("Thing", word) for word in ("Item", "Part")]} for row in ROWS]
    rows, seen = rows + [row | {"input": row["input"].upper()} for row in rows[:20]], []

    def model(name, usd):
        def reply(messages):
            seen.append(numbers_in(messages))
            if (last := messages[-1]["content"]).startswith("Read"):
                return f"{seen[-1][1]}, says {name}"
            return label_of(last) if seen[-1][0] or int(seen[-1][1]) % 2 else "I cannot say."

        return mf.function_model(reply, name=name, price=mf.Price(usd, usd))

    options = OPTIONS | {"objectives": ["accuracy", "cost", "robustness"], "program": program}
    result = mf.search(rows, models := [model("small", 1), model("big", 5)], 1, run=tmp_path, **options)
    flow = result.pick(accuracy=1)
    for name in "small", "big":  # on any row, whatever an earlier step has said
        other = flow.workflow.with_step(0, replace(flow.workflow.steps[0], model=name))
        mf.Flow(other, models, program=program).map(rows)
    assert any(shown for shown, _ in seen) and not any(own in shown for shown, own in seen)
    held = {re.search(r"\d+", text)[0] for text in result.outputs(flow).query("split == 'held out'")["input"]}
    assert held and not held & {number for shown, _ in seen for number in shown}
