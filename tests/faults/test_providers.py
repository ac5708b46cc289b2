"""Every fault of a hosted model, through the real clients and the ledger, against a server on loopback."""

import json
import sys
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

from moflow_nb.models.calls import ATTEMPTS, Price, Request
from moflow_nb.models.errors import MoflowError
from moflow_nb.models.ledger import Ledger
from moflow_nb.models.providers import SET_UP_ATTEMPTS, VERDICT_ATTEMPTS, LiteLLMModel, retry_after

ROUTES = {"direct": "m", "through litellm": "hosted_vllm/m"}
route = {}


@pytest.fixture(autouse=True, params=ROUTES)
def each_route(request, monkeypatch):
    monkeypatch.setitem(route, "m", ROUTES[request.param])


def ledger_for(server, name="m", timeout=0, max_tokens=50, api_key_env=None, **options):
    terms = {"price": Price(**PRICE), "max_tokens": max_tokens, "timeout": timeout, "api_key_env": api_key_env}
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
        Fault(replace=choice("4", "abort")),
        Fault(replace=choice("4", "never heard of")),
    ],
)
def test_a_lost_reply_is_retried_and_its_charge_stands(fault):
    with ChatServer(faults=[fault]) as server:
        ledger = ledger_for(server, timeout=1)
        (call,) = ledger.fetch([ask(42)])
    assert (call.reply.text, len(server.requests)) == ("42", 2)
    assert server.billed - 1e-12 <= ledger.spent <= call.cost + ledger.worst_case(ask(42)) + 1e-12


def test_an_empty_response_is_no_answer_on_a_route_that_fills_it_in():
    with ChatServer(faults=[Fault(raw=b"{}")]) as server:
        assert ledger_for(server, "groq/m").fetch([ask(42, "groq/m")])[0].reply.text == "42"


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
        (Fault(402, "Payment required."), "Payment required"),
        (Fault(403, "Your region is not served."), "region"),
        (Fault(400, "Your credit balance is too low."), "credit balance"),
        (Fault(400, "The GPU's temperature is too high: contact support."), "too high"),
        (Fault(400, "Blocked by our rules."), "our rules"),
        (Fault(413, "Too large."), "max_tokens"),
        (Fault(429, "The prompt is too long for this minute's tokens."), "this minute"),
        (Fault(400, "Something is amiss."), "amiss"),
        (rate_limit(3600), "60 minutes"),
    ],
)
def test_a_fault_with_no_evidence_on_the_prompt_stops_the_run_and_is_not_kept(fault, cause):
    with ChatServer(lambda body: fault) as server:
        ledger = ledger_for(server)
        with pytest.raises(MoflowError, match=cause):
            ledger.fetch([ask(42)])
        assert (ledger.spent, ledger.store.tally()) == (0, {})
        server.reply = last_message
        assert ledger.fetch([ask(42)])[0].reply.text == "42" and "temperature" in server.requests[-1]


def raw(status, body):
    return Fault(status, raw=json.dumps(body).encode())


def completed(text, finish_reason, **usage):
    return raw(200, choice(text, finish_reason) | {"usage": usage})


SPENDING_CAP = raw(400, {"error": {"message": "You have reached your specified API usage limits.", "type": "invalid"}})
TOKENS_A_MINUTE = {"message": "Request too large on tokens per minute (TPM): Limit 8000, Requested 8270"}
THROTTLED = raw(429, {"message": "Too many tokens, please wait before trying again."})
CRASHED = raw(400, {"error": "The model has crashed without additional information."})
LIMIT_IN_A_200 = raw(200, {"error": {"message": "Provider returned error", "code": 429}})
ABORTED = completed("Let us", "insufficient_system_resource", prompt_tokens=20, completion_tokens=2)
FLAGGED = raw(403, {"error": {"message": "Your input was flagged", "code": 403, "metadata": {"reasons": ["violence"]}}})
LIMIT_REACHED = Fault(400, "Could not finish the message because max_tokens or model output limit was reached.")


@pytest.mark.parametrize(("fault", "usd"), [(THROTTLED, 0), (CRASHED, 0), (LIMIT_IN_A_200, 0), (ABORTED, 28e-6)])
@pytest.mark.parametrize("name", ["m", "groq/m", "openrouter/m"])
def test_what_real_providers_send_in_an_outage_is_never_an_answer(name, fault, usd):
    with ChatServer(faults=[fault, fault]) as server:
        ledger = ledger_for(server, name)
        (call,) = ledger.fetch([ask(42, name)])
    assert (call.reply.text, call.reply.failure) == ("42", "") and ledger.spent == pytest.approx(call.cost + 2 * usd)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (SPENDING_CAP, "specified API usage limits"),
        (raw(413, {"error": TOKENS_A_MINUTE | {"code": "rate_limit_exceeded"}}), "Requested 8270.*set max_tokens"),
        (CRASHED, "has crashed without"),
        (ABORTED, "insufficient_system_resource"),
    ],
)
def test_one_that_lasts_stops_the_run_in_the_providers_words(fault, cause):
    with ChatServer(lambda body: fault) as server:
        ledger = ledger_for(server)
        with pytest.raises(MoflowError, match=cause):
            ledger.fetch([ask(42)])
    assert ledger.store.tally() == {}


@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        ({"total_tokens": 925, "completion_tokens_details": {"reasoning_tokens": 900}}, (20 + 905 * 4) / 1e6),
        ({"total_tokens": 925}, (20 + 905 * 4) / 1e6),
        ({"total_tokens": 25, "completion_tokens_details": {"reasoning_tokens": 900}}, (20 + 905 * 4) / 1e6),
        ({"total_tokens": 25, "completion_tokens_details": {"reasoning_tokens": 3}}, (20 + 5 * 4) / 1e6),
        ({"cost": 0.0123}, 0.0123),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        ({"cost_in_usd_ticks": 37_000_000}, 0.0037),
    ],
)
def test_the_bill_is_the_providers(usage, usd):
    with ChatServer(faults=[completed("4", "stop", prompt_tokens=20, completion_tokens=5, **usage)]) as server:
        ledger = ledger_for(server)
        (call,) = ledger.fetch([ask("2 + 2")])
    assert call.cost == ledger.spent == pytest.approx(usd)


@pytest.mark.parametrize(("tokens", "cached", "tier"), [(1000, 800, ""), (300_000, 0, "_above_272k_tokens")])
def test_a_list_price_knows_cached_prompts_and_long_ones(tokens, cached, tier):
    usage = {"prompt_tokens": tokens, "completion_tokens": 10, "prompt_tokens_details": {"cached_tokens": cached}}
    with ChatServer(faults=[completed("4", "stop", **usage)]) as server:
        (call,) = Ledger({"m": LiteLLMModel("gpt-5.4", api_base=server.url)}).fetch([ask("2 + 2")])
    rates = sys.modules["litellm"].model_cost["gpt-5.4"]
    fresh, output = rates[f"input_cost_per_token{tier}"], rates[f"output_cost_per_token{tier}"]
    assert call.cost == pytest.approx(
        (tokens - cached) * fresh + cached * rates["cache_read_input_token_cost"] + 10 * output
    )


def thinker(tokens, blank):
    """A model that needs this many tokens before it answers."""
    return lambda body: f"<think>{'hmm' * tokens}</think>42" if body["max_tokens"] > tokens else blank


@pytest.mark.parametrize(
    "blank", [Fault(replace=choice(None, "length")), Fault(replace=choice("<think>Hmm", "length")), LIMIT_REACHED]
)
def test_a_reply_that_thinking_left_empty_is_asked_again_with_more_room(blank):
    with ChatServer(thinker(3000, blank)) as server:
        ledger = ledger_for(server, max_tokens=0, parallel=1)
        assert [call.reply.text for call in ledger.fetch([ask(1), ask(2)])] == ["42", "42"]
    assert [each["max_tokens"] for each in server.requests] == [1024, 4096, 2 * 3006]
    assert ledger.store.tally()["m"] == (2, 0, 0) and ledger.spent == pytest.approx(server.billed)


def test_room_that_the_budget_cannot_pay_for_leaves_the_call_unmade():
    with ChatServer(thinker(3000, Fault(replace=choice(None, "length")))) as server:
        ledger = ledger_for(server, max_tokens=0, budget=0.01)
        assert ledger.fetch([ask(1)]) == [None] and ledger.store.tally() == {}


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
    assert ledger.store.tally()["m"][0] == 7 and ledger.spent == pytest.approx(server.billed)


@pytest.mark.parametrize("fault", [TOO_LONG, FLAGGED, Fault(400, "prompt is too long: 210000 tokens")])
def test_a_prompt_that_is_turned_down_fails_alone(fault):
    with ChatServer(lambda body: fault if last_message(body) == "long" else "ok") as server:
        ledger = ledger_for(server)
        failed, fine = ledger.fetch([ask("long"), ask("short")])
    assert failed.reply.failure and failed.cost == 0 and fine.reply.text == "ok"
    assert len(server.requests) == VERDICT_ATTEMPTS + 1 and ledger.spent == pytest.approx(server.billed)


def test_cut_off_and_blank_replies_are_counted():
    with ChatServer(faults=[Fault(replace=choice(None, "length"))]) as server:
        ledger = ledger_for(server, parallel=1)
        blank, cut, whole = ledger.fetch([ask("think"), ask("x" * 500), ask("short")])
    assert (blank.reply.text, len(cut.reply.text)) == ("", 150) and not whole.reply.cut_off
    assert ledger.store.tally()["m"] == (3, 2, 1)


def test_a_reply_that_ends_in_half_a_character_can_be_sent_on():
    with ChatServer(faults=[Fault(replace=choice("Done \ud83d", "length"))]) as server:
        ledger = ledger_for(server)
        (first,) = ledger.fetch([ask(1)])
        assert ledger.fetch([ask(first.reply.text)])[0].reply.text == "Done ?"


@pytest.mark.parametrize("end", [None, "eos", "end_turn", "STOP"])
def test_a_normal_end_goes_by_many_names(end):
    with ChatServer(lambda body: Fault(replace=choice("42", end))) as server:
        assert ledger_for(server).fetch([ask(1)])[0].reply.text == "42"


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
@pytest.mark.parametrize(("fault", "requests"), [(SERVER_ERROR, ATTEMPTS), (BAD_KEY, SET_UP_ATTEMPTS)])
def test_no_provider_retries_behind_the_ledger(name, fault, requests, monkeypatch):
    for variable in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        monkeypatch.setenv(variable, "made-up-for-this-test")
    with ChatServer(lambda body: fault) as server:
        ledger = ledger_for(server, name)
        with pytest.raises(MoflowError):
            ledger.fetch([ask(42, name)])
    assert (len(server.requests), ledger.spent) == (requests, 0)


@pytest.mark.parametrize("name", ["m", "openai/m", "anthropic/m", "gemini/m", "ollama/m", "groq/m", "azure/m"])
def test_a_vendors_key_goes_to_no_other_server(name, monkeypatch):
    for vendor in ("OPENAI", "HOSTED_VLLM", "ANTHROPIC", "GEMINI", "OLLAMA", "GROQ", "AZURE"):
        monkeypatch.setenv(f"{vendor}_API_KEY", key := "made-up-0123456789")
    with ChatServer(lambda body: BAD_KEY) as server, pytest.raises(MoflowError, match="--api-key-env"):
        ledger_for(server, name).fetch([ask(42, name)])
    assert server.requests and key not in json.dumps(server.requests)


def test_an_error_that_quotes_the_key_does_not_pass_it_on(monkeypatch):
    monkeypatch.setenv("MY_SERVER", key := "made-up-0123456789")
    with (
        ChatServer(lambda body: Fault(401, f"Bad header {body['authorization']}")) as server,
        pytest.raises(MoflowError) as stop,
    ):
        ledger_for(server, api_key_env="MY_SERVER").fetch([ask(42)])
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
        while last_message(body) != "first" and server.most_at_once < 64 and time.monotonic() < end:
            time.sleep(0.05)
        return "ok"

    with ChatServer(reply) as server:
        ledger = ledger_for(server, budget=1, parallel=64)
        ledger.fetch([ask("first")])  # shows that the model bills no hidden tokens
        ledger.fetch([ask(number) for number in range(80)])
    assert server.most_at_once == 64 and ledger.spent == pytest.approx(server.billed)
