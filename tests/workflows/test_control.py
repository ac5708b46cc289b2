"""The array code that runs workflows, against a plain reading of the rules, one input at a time."""

import random
from collections import Counter
from dataclasses import dataclass, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moflow_nb.models.calls import Price, Reply, Request, function_model
from moflow_nb.models.errors import MoflowError
from moflow_nb.models.ledger import Ledger
from moflow_nb.results.flow import Flow
from moflow_nb.workflows.workflow import Step, Workflow, prompt_of


@dataclass
class Dice:
    """Its reply depends on everything in the request."""

    name: str
    price, max_tokens, timed, instant = Price(0, 0, 1.0), 10, True, True

    def accepts(self, request):
        return True

    def __call__(self, request):
        dice = random.Random(repr(request))
        return Reply(f"Roll {dice.random()}\nAnswer: {dice.choice(['1', '1.0', '2', '3', ''])}", 1, 1, dice.random())


def answer_of(reply):
    return reply.text.partition("Answer: ")[2][:1]


def plainly(workflow, task):
    """The output, the number of calls and the seconds."""
    stages = [group for group in workflow.groups for _ in range(group[0].repeat)]
    heard, lead, agreed, ran, seconds, samples = [], None, False, True, 0, Counter()
    for group in stages:
        head, requests = group[0], []
        sees = head.sees if lead else "task"
        seen = {"task": [], "previous": [lead], "all": [lead, *(each for each in heard if each is not lead)]}[sees]
        for step in [each for each in group for _ in range(each.samples)]:
            prompt = prompt_of(step, "", sees)
            requests.append(prompt.request(task, samples[prompt], [reply.text for reply in seen]))
            samples[prompt] += 1
        holds = {
            "always": True,
            "disagree": not agreed,
            "otherwise": not ran,
            "no answer": lead and not answer_of(lead),
        }
        if ran := holds[head.when]:
            replies = [Dice("")(request) for request in requests]
            votes = Counter(filter(None, map(answer_of, replies)))
            lead = max(replies, key=lambda reply: votes[answer_of(reply)])
            confirmed = len(replies) > 1 or not heard or answer_of(lead) in map(answer_of, heard)
            agreed = votes[answer_of(lead)] == len(replies) and confirmed
            heard, seconds = heard + replies, seconds + max(reply.seconds for reply in replies)
    return lead.text, len(heard), pytest.approx(seconds)


ASK = st.builds(Step, st.sampled_from("ab"), samples=st.integers(1, 3))
LATER = ASK.map(lambda step: replace(step, vote=True)) | st.builds(
    replace,
    ASK,
    when=st.sampled_from(["always", "disagree", "no answer", "otherwise"]),
    sees=st.sampled_from(["task", "previous", "all"]),
    repeat=st.integers(1, 2),
)


@settings(max_examples=60, deadline=None)
@given(ASK, st.lists(LATER, max_size=4))
def test_a_flow_does_what_the_rules_say(first, later):
    workflow, tasks = Workflow((first, *later)), [str(number) for number in range(8)]
    runs = Flow(workflow, [Dice("a"), Dice("b")]).map(tasks)
    assert [(run.output, run.cost, run.seconds) for run in runs] == [plainly(workflow, task) for task in tasks]


def test_visible_tests_decide_who_is_asked():
    small = function_model(lambda messages: "def twice(x):\n    return x + 2", name="small")
    large = function_model(lambda messages: "def twice(x):\n    return x * 2", name="large")
    flow = Flow(Workflow((Step("small"), Step("large", when="tests fail", tools=("run tests",)))), [small, large])
    passed, failed = flow.map(["Write it.\nassert twice(2) == 4", "Write it.\nassert twice(3) == 6"])
    assert len(passed.calls) == 1 and "got 5" in failed.calls[1].request.messages[-1][1]


def test_a_server_that_bills_beyond_the_bound_raises_later_reservations():
    padded = function_model(lambda messages: Reply("ok", 100_000, 1), name="m", price=Price(1, 1))
    ledger = Ledger({"m": padded}, budget=0.45, parallel=1)  # a call bills $0.10, and twice that excess is reserved
    calls = ledger.fetch([Request("m", (("user", str(number)),)) for number in range(9)])
    assert calls.index(None) == 3 and ledger.spent <= 0.45


def test_a_model_with_no_price_cannot_run_under_a_budget():
    with pytest.raises(MoflowError, match="no known price"):
        Ledger({"str": function_model(str)}, budget=1).fetch([Request("str", (("user", "?"),))])
