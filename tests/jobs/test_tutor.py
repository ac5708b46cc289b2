import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from simulated import TWO, short_searches  # noqa: F401

import moflow_nb as mf
from benchmarks.house_tickets import INSTRUCTION, House
from moflow_nb.evaluation.measurements import vouching_rows
from moflow_nb.jobs.tutor import FIRST_SHARE, LONGEST_INSTRUCTION, instruction_in
from moflow_nb.workflows.worked import Worked, worked_sets

pytestmark = pytest.mark.usefixtures("short_searches")


def searched(rows, models, budget, folder, **options):
    return mf.search(rows, models, budget, run=folder, progress=False, **{"objectives": TWO} | options)


def rewrite_requests(house):
    return [messages[-1]["content"] for _, messages in house.requests if "fenced block" in messages[-1]["content"]]


def test_house_rules_are_learnt_from_rows_that_do_not_vouch_and_reach_the_cheap_model(tmp_path):
    accuracies = []
    for seed in range(5):
        house = House(seed)
        result = searched(house.rows, house.models, 0.06, tmp_path / str(seed), instruction=INSTRUCTION, seed=seed)
        flow, shown = result.pick(accuracy=0.8, cost=0.2), " ".join(rewrite_requests(house))
        outputs = result.outputs(flow)
        vouching = outputs[outputs["split"] == "search"][: flow.entry["examples"]]
        assert {step.model for step in flow.workflow.steps} == {"small"} and len(vouching) <= vouching_rows(210)
        assert not [
            text for text in [*vouching["input"], *outputs["input"][outputs["split"] == "held out"]] if text in shown
        ]
        accuracies.append(house.accuracy(flow))
    assert np.mean(accuracies) > 0.95


def test_a_step_of_a_program_is_rewritten_from_its_own_inputs_and_the_graders_feedback(tmp_path):
    def program(row, ask):
        return f"Queue {ask('route', 'Please route. ' + row['input'])}"

    def grader(answer, target, output):
        return output == f"Queue {target}", "Ask the night shift."

    house = House(0)
    result = searched(house.rows, house.models, 0.1, tmp_path, program=program, grader=grader, worked=0)
    first, *later = rewrite_requests(house)
    assert re.search(
        r"Input: Please route. Ticket.*\nReply: (\w+)\n.*output: Queue \1\n.*\nFeedback: Ask the night", first
    )
    assert any("Send every" in request for request in later) and result[0].held_out["accuracy"] > 0.9


def test_a_step_without_targets_is_shown_its_replies_from_runs_that_ended_right(tmp_path):
    def model(name):
        def reply(messages):
            step, number = messages[-1]["content"].split()[:2]
            if step == "say":
                return f"Answer: {number}"
            able = name == "big" or any(
                each["role"] == "assistant" and each["content"].isdecimal() for each in messages
            )
            return str(2 * int(number)) if able and number.isdecimal() else "unsure"

        return mf.function_model(reply, name=name, price=mf.Price(*[0.1 if name == "small" else 10] * 2))

    def program(row, ask):
        return ask("say", f"say {ask('double', 'double ' + row['input'])}")

    rows = [{"input": str(n), "target": 2 * n} for n in range(100)]
    result = searched(rows, [model("small"), model("big")], 0.2, tmp_path, program=program, proposer=False)
    double, _ = (flow := result.pick(accuracy=0.8, cost=0.2)).workflow.steps
    assert double.model == "small" and double.examples and flow.held_out["accuracy"] == 1


def test_lessons_that_gain_nothing_take_little_money(tmp_path):
    house = House(0, rules_a_rewrite=0)
    house.rewrite = lambda request: f"```\nBe careful, {len(house.requests)} times over.\n```"
    result = searched(house.rows, house.models, 0.3, tmp_path, instruction=INSTRUCTION)
    assert 0 < result.summary["details"]["proposer"]["usd"] < FIRST_SHARE * 0.3
    assert not result.tried["workflow"].str.contains("rewrite").any()


def test_a_search_that_learnt_resumes_without_paying_twice(tmp_path):
    def interrupt(summary):
        if "rewrite" in str(summary["front"]):
            raise KeyboardInterrupt

    house, options = House(0), {"instruction": INSTRUCTION}
    whole = searched(house.rows, house.models, 0.06, tmp_path / "whole", **options)
    assert not searched(house.rows, house.models, 0.06, tmp_path / "cut", watch=interrupt, **options).summary[
        "finished"
    ]
    resumed = searched(house.rows, house.models, 0.06, tmp_path / "cut", **options)
    assert resumed.front == whole.front and resumed.spent == pytest.approx(whole.spent)


@given(
    st.lists(st.sampled_from(["```", "```text\n", "\n", "old", "<think>", "</think>"]) | st.text(max_size=9)).map(
        "".join
    )
)
def test_any_reply_gives_at_most_one_new_instruction(reply):
    found = instruction_in(reply, "old")
    assert len(found) <= 1 and all(text != "old" and 0 < len(text) <= LONGEST_INSTRUCTION for text in found)


@pytest.mark.parametrize(
    "reply",
    [
        "```\nNew rule.\n```",
        "Was:\n```\nold\n```\nNow:\n```text\nNew rule.\n```\nDone.",
        "````markdown\nNew rule.\n````",
        "```New rule.```",
    ],
)
def test_an_instruction_is_read_from_the_usual_fences(reply):
    assert instruction_in(reply, "old") == ["New rule."]


@given(st.lists(st.integers(0, 5), min_size=30, max_size=90))
def test_the_first_set_of_examples_covers_every_label(labels):
    first = worked_sets([Worked(f"row {row}", str(label)) for row, label in enumerate(labels)])[0]
    assert {each.output for each in first["examples"]} == set(map(str, labels))
