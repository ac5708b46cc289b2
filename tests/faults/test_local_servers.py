"""Servers of the user's own, reply limits, reasoning efforts and `minutes=`. Time here is simulated."""

import heapq
import json
import threading
from itertools import groupby
from types import SimpleNamespace

import numpy as np
import pytest
from chat_server import ChatServer, Fault, last_message
from toy_search import OPTIONS, PRICES, ROWS, answer

import moflow_nb as mf
from moflow_nb.models.calls import Reply, Request
from moflow_nb.models.ledger import Attempt, Ledger, Traffic
from moflow_nb.models.providers import LiteLLMModel


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr("moflow_nb.models.ledger.time", clock)
    return clock


def test_ollama_gets_the_chat_roles_and_its_loading_is_no_latency(monkeypatch):
    monkeypatch.setattr(ChatServer, "_complete", lambda *request: {})  # litellm also asks what the model is
    reply = {"model": "m", "message": {"role": "assistant", "content": "4"}, "done": True, "done_reason": "stop"}
    messages = (("system", "Add."), ("user", "1 + 1"), ("assistant", "2"), ("user", "2 + 2"))
    with ChatServer(lambda body: Fault(raw=json.dumps(reply | {"load_duration": 600 * 10**9}).encode())) as server:
        model = LiteLLMModel("ollama/m", api_base=server.url.removesuffix("/v1"))
        answered = model(Request(model.name, messages, max_tokens=9))
    assert (answered.text, answered.seconds) == ("4", 0)
    (sent,) = (each for each in server.requests if each["path"] == "/api/chat")
    assert sent["options"]["num_predict"] == 9
    assert [(each["role"], each["content"]) for each in sent["messages"]] == list(messages)


def test_a_local_server_gets_one_model_and_one_prefix_at_a_time():
    names = ["lm_studio/a", "lm_studio/b"]
    asked = [Request(name, (("system", role), ("user", row))) for row in "123" for role in "xy" for name in names]
    with ChatServer() as server:
        Ledger({name: LiteLLMModel(name, api_base=server.url) for name in names}).fetch(asked)
    assert len(list(groupby(each["model"] for each in server.requests))) == 2


def latencies_at_a_queue(clock, slots, local, rng, batches=6, size=40):
    """The true and the reported seconds of calls to a simulated server with this many slots."""
    traffic = Traffic({"m": SimpleNamespace(name="m", server="here", local=local)}, parallel=16)
    free, true, reported = [0.0] * slots, {}, {}
    for batch in range(batches):
        waiting, flying = [Request("m", (("user", f"{batch} {row}"),)) for row in range(size)], []
        while waiting or flying:
            while waiting and traffic.admits(waiting[0], clock.now):
                traffic.send(attempt := Attempt(waiting.pop(0)))
                tokens = int(rng.integers(20, 60))
                true[attempt.request] = tokens / 30 * rng.lognormal(0, 0.1)
                heapq.heappush(free, end := max(clock.now, heapq.heappop(free)) + true[attempt.request])
                heapq.heappush(flying, (end, attempt, Reply("", 5, tokens, end - clock.now)))
            clock.now, attempt, reported[attempt.request] = heapq.heappop(flying)
            traffic.land(attempt, reported[attempt.request])
        reported |= traffic.without_queueing()
    return list(true.values()), [reported[request].seconds for request in true]


@pytest.mark.parametrize("local", [True, False])
@pytest.mark.parametrize("slots", [1, 2, 4, 16])
def test_queueing_is_no_latency_and_the_slots_are_used(slots, local, clock):
    errors, busy = [], []
    for seed in range(20):
        start = clock.now
        true, reported = latencies_at_a_queue(clock, slots, local, np.random.default_rng(seed))
        errors.append(abs(sum(reported) / sum(true) - 1))
        busy.append(sum(true) / slots / (clock.now - start))
    assert max(errors) < 0.25 and np.median(errors) < 0.05 and np.mean(busy) > (0.8 if slots < 16 else 0.5)


LABELS = ["lost_card", "refund", "pin_blocked"]
TICKETS = [{"input": f"Ticket {number}", "target": LABELS[number % 3]} for number in range(30)]


def label_of(body):
    return LABELS[int(last_message(body).split()[1]) % 3]


def search_tickets(reply, name="lm_studio/m", **options):
    with ChatServer(reply) as server:
        prices = server.prices(name)
        result = mf.search(TICKETS, [name], 5, api_base=server.url, prices=prices, **OPTIONS | options, proposer=False)
    return result, server


def test_a_label_gets_a_short_limit_that_is_saved():
    result, server = search_tickets(lambda body: f"Answer: {label_of(body)}\n" + "and so on\n" * 500)
    result.pick(accuracy=1).save("flow.yaml")
    assert sum(each["max_tokens"] > 32 for each in server.requests) == 2
    assert 0 < mf.load("flow.yaml").workflow.steps[0].max_tokens <= 32
    assert result.pick(accuracy=1).held_out["accuracy"] == 1


@pytest.mark.parametrize("minutes", [None, 600])
def test_a_model_that_reasons_before_its_label_keeps_its_room(minutes):
    result, server = search_tickets(lambda body: "Let me see.\n" * 150 + f"Answer: {label_of(body)}", minutes=minutes)
    assert {each["max_tokens"] for each in server.requests[2:]} == {1024}
    assert result.pick(accuracy=1).held_out["accuracy"] == 1


def test_reasoning_effort_is_searched_and_saved():
    def reply(body):
        thought = {"none": 0, "low": 100, "high": 2000}.get(body.get("reasoning_effort"), 500)
        return f"<think>{'hmm' * thought}</think>Answer: {label_of(body) if thought > 1000 else 'refund'}"

    result, _ = search_tickets(reply, "gpt-5.4")
    result.pick(accuracy=1).save("flow.yaml")
    assert {step.reasoning_effort for step in mf.load("flow.yaml").workflow.steps} == {"high"}
    assert result.pick(cost=1).workflow.steps[0].reasoning_effort == "none"


def timed_models(clock, asked, price):
    """The toy models on a server that takes one call at a time: the larger, the slower."""
    turn = threading.Lock()

    def model(name, seconds):
        def reply(messages):
            with turn:
                clock.now += seconds
                asked.append(name)
            return Reply(answer(name, messages[-1]["content"]), 10, 5, seconds)

        return mf.function_model(reply, name=name, price=price, max_tokens=20)

    return [model(name, seconds) for name, seconds in zip(PRICES, [0.2, 0.5, 3], strict=True)]


MANY_ROWS = [{"input": f"Say {number}", "target": str(number)} for number in range(600)]


@pytest.mark.parametrize(("budget", "price"), [(None, mf.Price(0, 0)), (100, mf.Price(1, 1))])
def test_minutes_limit_a_search_with_its_held_out_check(budget, price, clock):
    options = OPTIONS | {"minutes": 2, "parallel": 1, "run": "run"}
    models = timed_models(clock, asked := [], price)
    result = mf.search(MANY_ROWS, models, budget, **options)
    assert 108 < clock.now < 132 and all(entry["held_out"] for entry in result.front)
    assert result.summary["budget"] == budget and "Spent $" in str(result)
    calls = len(asked)
    assert mf.search(MANY_ROWS, models, budget, **options).front == result.front and len(asked) == calls


def test_a_resumed_search_has_the_minutes_that_it_had_not_used(clock):
    def interrupt(summary):
        if clock.now > 30:
            raise KeyboardInterrupt

    options, models = OPTIONS | {"minutes": 1, "parallel": 1, "run": "run"}, timed_models(clock, [], mf.Price(0, 0))
    assert not mf.search(MANY_ROWS, models, watch=interrupt, **options).summary["finished"]
    clock.now += 1000
    assert mf.search(MANY_ROWS, models, **options).summary["finished"] and 54 < clock.now - 1000 < 66


def test_minutes_limit_a_reconstruction(clock):
    pairs = [{"input": row["input"], "output": answer("large", row["input"])} for row in MANY_ROWS]
    result = mf.reconstruct(pairs, timed_models(clock, [], mf.Price(0, 0)), minutes=1, parallel=1, progress=False)
    assert clock.now < 66 and result.front[0]["held_out"]


def test_minutes_stand_in_for_a_budget_only_where_nothing_is_billed():
    with pytest.raises(mf.MoflowError, match="budget"):
        mf.search(ROWS, ["gpt-6-luna", "ollama/qwen3:4b"], minutes=5, dry_run=True)
    with pytest.raises(mf.MoflowError, match="gpt-6-sol has a price"):
        mf.search(ROWS, ["ollama/qwen3:4b"], minutes=5, grader="judge:gpt-6-sol", dry_run=True)
    forecast = mf.search(ROWS, ["ollama/qwen3:4b"], minutes=5, dry_run=True)
    assert forecast.budget is None and "45 calls in 5.0 minutes" in str(forecast)
