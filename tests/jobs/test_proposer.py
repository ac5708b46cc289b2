import json

import pytest
from chat_server import ChatServer, Fault, last_message
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated import TWO, Doubler, doublers, doubling_rows, short_searches  # noqa: F401

from moflow_nb.evaluation.objectives import OBJECTIVES
from moflow_nb.jobs.edits import Space, idle_part, read_roles
from moflow_nb.jobs.proposer import ADVISE, LONGEST_WORDING, PROPOSER_SHARE, Proposer, menu, read_proposals
from moflow_nb.jobs.search import search
from moflow_nb.models.calls import Price
from moflow_nb.models.ledger import Ledger
from moflow_nb.models.providers import REFUSED_ATTEMPTS
from moflow_nb.workflows.examples import Example
from moflow_nb.workflows.workflow import from_plain, to_plain, to_yaml

pytestmark = pytest.mark.usefixtures("short_searches")
MODELS = {model.name: model for model in doublers()}
SPACE = Space(MODELS, read_roles(None), [OBJECTIVES["accuracy"]], Example("Double 2."))
BEST = SPACE.singles[:2]
HINTS = ["Remember the carry when you double.", "Mind the carry, digit by digit.", "Just be very careful."]
ADVICE = json.dumps({"edits": [{"operator": "generate", "model": "small", "wordings": HINTS}]})

anything = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 7) | st.floats() | st.text(st.characters(codec=None), max_size=20),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)
proposals = st.fixed_dictionaries(
    {"operator": st.sampled_from(list(menu(SPACE, BEST))) | anything},
    optional={
        "model": st.sampled_from(list(MODELS)) | anything,
        "workflow": st.integers(1, 2) | anything,
        "width": st.integers(1, 5) | anything,
        "wordings": st.lists(st.sampled_from(HINTS) | anything, max_size=4) | anything,
    },
).map(json.dumps)


@settings(max_examples=150, deadline=None)
@given(st.lists(proposals | st.text(max_size=20), max_size=4).map("\n".join), st.integers(0, 30))
def test_any_reply_gives_only_sound_edits(reply, cut):
    for edit in read_proposals(reply[: len(reply) - cut], SPACE, BEST):
        assert 1 <= len(edit.results) <= 3
        for workflow in edit.results:
            assert {step.model for step in workflow.steps} <= set(MODELS)
            assert workflow.most_calls <= Space.most_calls and not idle_part(workflow)
            assert all(step.role.isprintable() and len(step.role) < LONGEST_WORDING + 100 for step in workflow.steps)
            assert from_plain(to_plain(workflow)) == workflow and to_yaml(workflow).encode()


@pytest.mark.parametrize("reply", ['{"a":' * 100_000, '{"operator": "generate", "width": ' + "9" * 9000 + "}", "\0"])
def test_huge_and_broken_replies_give_nothing(reply):
    assert read_proposals(reply, SPACE, BEST) == []


def test_advice_stays_within_its_share():
    ledger = Ledger({model.name: model for model in doublers(otherwise=lambda request: ADVICE)}, budget=0.3)
    proposer = Proposer(ledger, ["large", "small"], asks=1000)
    while proposer.edits(SPACE, ["Double 2."], 0.3, BEST, 0.3):
        pass
    assert ledger.spent == pytest.approx(proposer.spent)
    assert 0.9 * PROPOSER_SHARE * 0.3 < ledger.spent <= PROPOSER_SHARE * 0.3


class Forgetful(Doubler):
    def answer(self, request, number):
        return f"Answer: {2 * number}" if "carry" in request.messages[0][1] else super().answer(request, number)


def test_a_proposed_wording_that_helps_reaches_the_front(tmp_path):
    model = Forgetful("small", 0.4, Price(1, 1), otherwise=lambda request: ADVICE)
    found = search(doubling_rows(), [model], 0.06, objectives=TWO, preset="paper", run=tmp_path, progress=False)
    best = found.summary["front"][0]
    assert "carry" in json.dumps(best["workflow"]) and best["held_out"]["accuracy"] == 1
    assert 0 < found.summary["details"]["proposer"]["usd"] <= PROPOSER_SHARE * 0.06


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_server_that_refuses_advice_and_paraphrases_does_not_stop_a_search(preset, tmp_path):
    def asks_advice(text):
        return text == ADVISE or "fenced block" in text

    def reply(body):
        if asks_advice(body["messages"][0]["content"]) or "Reword" in body["messages"][0]["content"]:
            return Fault(400, "Unknown question.")
        return f"Answer: {len(last_message(body)) + len(body['messages'])}"

    prices = {"m": {"input_usd_per_mtok": 0, "output_usd_per_mtok": 0, "usd_per_call": 0.001}}
    with ChatServer(reply) as server:
        options = {"api_base": server.url, "prices": prices, "run": tmp_path, "progress": False}
        found = search(doubling_rows(6), ["m"], 0.1, preset=preset, **options)
        asked = [body["messages"][0]["content"] for body in server.requests]
    assert found.summary["finished"] and found.summary["front"]
    assert 1 <= sum(map(asks_advice, asked)) <= REFUSED_ATTEMPTS and any("Reword" in text for text in asked)
    assert any("No model proposed" in note for note in found.summary["notes"])


def test_a_model_that_crashes_on_advice_is_asked_once():
    model = Doubler("small", 0.7, Price(1, 1), otherwise=lambda request: 1 / 0)
    proposer = Proposer(Ledger({"small": model}, budget=1), ["small"], asks=6)
    assert [proposer.edits(SPACE, ["Double 2."], 1, BEST, 1) for _ in range(3)] == [[], [], []] and len(
        model.requests
    ) == 1
