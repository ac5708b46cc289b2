"""Every fault of a hosted model, through the real clients and the ledger, against a server on loopback."""

import json
import threading
import time
import traceback
from email.utils import formatdate

import pytest
from chat_server import (
    BAD_KEY,
    DROP,
    NO_CHOICES,
    NO_QUOTA,
    NO_USAGE,
    PRICE,
    SERVER_ERROR,
    TOO_LONG,
    UNKNOWN_MODEL,
    ChatServer,
    Fault,
    last_message,
    rate_limit,
)

from moflow_nb.models.calls import Price, Request
from moflow_nb.models.errors import MoflowError
from moflow_nb.models.ledger import Ledger
from moflow_nb.models.providers import ATTEMPTS, LiteLLMModel, retry_after

ROUTES = {"direct": "m", "through litellm": "hosted_vllm/m"}
route = {}


@pytest.fixture(autouse=True, params=ROUTES)
def each_route(request, monkeypatch):
    monkeypatch.setitem(route, "m", ROUTES[request.param])


def ledger_for(server, name="m", timeout=None, **options):
    terms = {"price": Price(**PRICE), "max_tokens": 50, "timeout": timeout}
    model = LiteLLMModel(route.get(name, name), api_base=server.url, **terms)
    return Ledger({name: model}, **options)


def ask(text, model="m"):
    return Request(model, (("user", str(text)),))


def choice(content, finish_reason):
    message = {"role": "assistant", "content": content}
    return {"choices": [{"index": 0, "message": message, "finish_reason": finish_reason}]}


def test_the_request_is_sent_as_written_and_costs_what_was_billed():
    with ChatServer() as server:
        ledger = ledger_for(server)
        (call,) = ledger.fetch([ask("café {x} %s")])
    (sent,) = server.requests
    assert sent["messages"] == [{"role": "user", "content": "café {x} %s"}]
    assert (sent["model"], sent["max_tokens"], sent["temperature"]) == ("m", 50, 0.7)
    assert call.reply.text == "café {x} %s"
    assert call.cost == ledger.spent == pytest.approx(server.billed)


@pytest.mark.parametrize("fault", [rate_limit(0.01), SERVER_ERROR, Fault(502, raw=b"<html>Bad gateway"), Fault(503)])
def test_an_unbilled_fault_is_retried_at_no_cost(fault):
    with ChatServer(faults=[fault, fault]) as server:
        ledger = ledger_for(server)
        (call,) = ledger.fetch([ask(42)])
    assert (call.reply.text, call.reply.failure, len(server.requests)) == ("42", "", 3)
    assert ledger.spent == pytest.approx(server.billed)


@pytest.mark.parametrize(
    "fault",
    [
        DROP,
        Fault(delay=1.5),
        NO_CHOICES,
        Fault(replace={"choices": None}),
        Fault(raw=b'{"choices": [{"mess'),
        Fault(raw=b""),
        Fault(raw=b'{"error": {"message": "Upstream error", "code": 502}}'),
        Fault(replace=choice(None, "error")),
    ],
)
def test_a_lost_reply_is_retried_and_its_charge_stands(fault):
    with ChatServer(faults=[fault]) as server:
        ledger = ledger_for(server, timeout=1)
        (call,) = ledger.fetch([ask(42)])
    assert (call.reply.text, len(server.requests)) == ("42", 2)
    assert server.billed - 1e-12 <= ledger.spent <= call.cost + ledger.worst_case(ask(42)) + 1e-12


def test_a_response_with_usage_but_no_choices_costs_what_it_says():
    with ChatServer(faults=[NO_CHOICES]) as server:
        ledger = ledger_for(server)
        ledger.fetch([ask(42)])
    assert ledger.spent == pytest.approx(server.billed)


def test_retry_after_is_honoured_and_fewer_calls_fly():
    with ChatServer(faults=[rate_limit(0.4)] * 8, delay=0.05) as server:
        ledger = ledger_for(server, parallel=8)
        ledger.fetch([ask(number) for number in range(8)])
    first, retries = server.requests[0], server.requests[8:]
    assert len(retries) == 8 and min(each["at"] for each in retries) >= first["at"] + 0.4
    assert retries[4]["at"] >= retries[0]["at"] + 0.05


def test_a_server_that_takes_four_calls_at_once_is_given_about_that_many():
    def reply(body):
        return rate_limit(0.02) if not slots.acquire(blocking=False) else time.sleep(0.02) or slots.release() or "ok"

    slots = threading.Semaphore(4)
    with ChatServer(reply) as server:
        ledger = ledger_for(server, parallel=32)
        calls = ledger.fetch([ask(number) for number in range(60)])
    assert all(calls) and len(server.requests) < 150 and ledger.spent == pytest.approx(server.billed)


def test_retry_after_may_be_a_date():
    assert 25 < retry_after({"retry-after": formatdate(time.time() + 30, usegmt=True)}) <= 30
    assert retry_after({"retry-after": "soon"}) == 0


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (BAD_KEY, "Incorrect API key"),
        (UNKNOWN_MODEL, "does not exist"),
        (NO_QUOTA, "quota"),
        (Fault(402, "Payment required."), "quota"),
        (Fault(403, "Your region is not served."), "region"),
        (Fault(400, "Your credit balance is too low."), "quota"),
        (Fault(400, "Something is amiss."), "amiss"),
        (rate_limit(3600), "60 minutes"),
    ],
)
def test_a_fault_of_the_set_up_stops_at_once_and_is_not_kept(fault, cause):
    with ChatServer(faults=[fault]) as server:
        ledger = ledger_for(server)
        with pytest.raises(MoflowError, match=cause):
            ledger.fetch([ask(42)])
        assert (len(server.requests), ledger.spent) == (1, 0)
        assert ledger.fetch([ask(42)])[0].reply.text == "42"


def test_a_server_that_stays_down_is_an_error_and_never_a_reply():
    with ChatServer(lambda body: SERVER_ERROR) as server:
        ledger = ledger_for(server)
        with pytest.raises(MoflowError, match="Gave up"):
            ledger.fetch([ask(42)])
    assert (len(server.requests), ledger.spent, ledger.store.tally()) == (ATTEMPTS, 0, {})


def test_a_malformed_address_is_named_at_once_and_costs_nothing():
    ledger = Ledger({"m": LiteLLMModel("m", api_base="http://127.0.0.1:port/v1", price=Price(**PRICE))})
    with pytest.raises(MoflowError, match="Cannot use the address"):
        ledger.fetch([ask(42)])
    assert ledger.spent == 0


def test_a_server_that_has_gone_costs_nothing():
    with ChatServer() as server:
        ledger = ledger_for(server)
    with pytest.raises(MoflowError, match="Cannot connect"):
        ledger.fetch([ask(42)])
    assert ledger.spent == 0


def test_replies_in_flight_are_kept_when_the_quota_ends():
    with ChatServer(lambda body: NO_QUOTA if last_message(body) == "7" else time.sleep(0.1) or "ok") as server:
        ledger = ledger_for(server, parallel=8)
        with pytest.raises(MoflowError, match="quota"):
            ledger.fetch([ask(number) for number in range(8)])
    assert ledger.store.tally()["m"].calls == 7 and ledger.spent == pytest.approx(server.billed)


@pytest.mark.parametrize("fault", [TOO_LONG, Fault(413, "Too large."), Fault(400, "Blocked by our rules.")])
def test_a_prompt_that_is_turned_down_fails_alone(fault):
    with ChatServer(lambda body: fault if last_message(body) == "long" else "ok") as server:
        ledger = ledger_for(server)
        failed, fine = ledger.fetch([ask("long"), ask("short")])
    assert failed.reply.failure and failed.cost == 0 and fine.reply.text == "ok"
    assert len(server.requests) == 2 and ledger.spent == pytest.approx(server.billed)


def test_cut_off_and_blank_replies_are_counted():
    with ChatServer(faults=[Fault(replace=choice(None, "length"))]) as server:
        ledger = ledger_for(server, parallel=1)
        blank, cut, whole = ledger.fetch([ask("think"), ask("x" * 500), ask("short")])
    assert (blank.reply.text, len(cut.reply.text)) == ("", 150) and not whole.reply.cut_off
    assert ledger.store.tally()["m"] == (3, 2, 0)


def test_a_reply_that_ends_in_half_a_character_can_be_sent_on():
    with ChatServer(faults=[Fault(replace=choice("Done \ud83d", "length"))]) as server:
        ledger = ledger_for(server)
        (first,) = ledger.fetch([ask(1)])
        assert ledger.fetch([ask(first.reply.text)])[0].reply.text == "Done ?"


def test_thinking_is_not_part_of_a_reply():
    with ChatServer() as server:
        assert ledger_for(server).fetch([ask("<think>Hmm.</think>42")])[0].reply.text == "42"


def test_missing_usage_is_estimated():
    with ChatServer(faults=[NO_USAGE]) as server:
        ledger = ledger_for(server)
        ledger.fetch([ask("a sentence of ordinary length, said back")])
    assert server.billed / 2 < ledger.spent < server.billed * 2


def test_parameters_that_a_model_refuses_are_changed_once():
    def reply(body):
        if "max_tokens" in body:
            return Fault(400, "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens'.")
        return Fault(400, "Unsupported value: 'temperature' does not support 0.7.") if "temperature" in body else "ok"

    with ChatServer(reply) as server:
        calls = ledger_for(server, parallel=1).fetch([ask(1), ask(2)])
    assert [call.reply.text for call in calls] == ["ok", "ok"] and len(server.requests) == 4
    assert server.requests[-1]["max_completion_tokens"] == 50


@pytest.mark.parametrize("name", ["m", "anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash", "hosted_vllm/m"])
@pytest.mark.parametrize(("fault", "requests"), [(SERVER_ERROR, ATTEMPTS), (BAD_KEY, 1), (NO_QUOTA, 1)])
def test_no_provider_retries_behind_the_ledger(name, fault, requests, monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(variable, "made-up-for-this-test")
    with ChatServer(lambda body: fault) as server:
        ledger = ledger_for(server, name)
        with pytest.raises(MoflowError):
            ledger.fetch([ask(42, name)])
    assert (len(server.requests), ledger.spent) == (requests, 0)


def test_an_error_that_quotes_the_key_does_not_pass_it_on(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "made-up-0123456789")
    monkeypatch.setenv("HOSTED_VLLM_API_KEY", key)
    with (
        ChatServer(lambda body: Fault(401, f"Bad header {body['authorization']}")) as server,
        pytest.raises(MoflowError) as stop,
    ):
        ledger_for(server).fetch([ask(42)])
    assert key in json.dumps(server.requests) and key not in "".join(traceback.format_exception(stop.value))


@pytest.mark.parametrize("budget", [0.005, 0.03])
def test_the_budget_holds_under_64_calls_with_faults(budget):
    faults = [DROP, Fault(), SERVER_ERROR, Fault(), NO_CHOICES, *[Fault()] * 15] * 5
    with ChatServer(lambda body: "x" * 500, faults=faults, delay=0.02) as server:
        ledger = ledger_for(server, budget=budget, parallel=64)
        calls = ledger.fetch([ask(number) for number in range(200)])
    assert None in calls and server.billed <= ledger.spent + 1e-12
    assert budget - ledger.worst_case(ask(100)) < ledger.spent <= budget


def test_64_calls_fly_at_once():
    def reply(body):
        end = time.monotonic() + 20
        while server.most_at_once < 64 and time.monotonic() < end:
            time.sleep(0.05)
        return "ok"

    with ChatServer(reply) as server:
        ledger = ledger_for(server, budget=1, parallel=64)
        ledger.fetch([ask(number) for number in range(80)])
    assert server.most_at_once == 64 and ledger.spent == pytest.approx(server.billed)
