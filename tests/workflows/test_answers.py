"""Answer extraction and the graders."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.models.calls import Price, function_model
from moflow_nb.models.errors import MoflowError, read_bytes
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.answers import canonical, collection_in, find_answer
from moflow_nb.workflows.examples import Example


def score(grader, reply, target, question="?"):
    return resolve_grader(grader).grade([(Example(question, target), reply)])[0]


@pytest.mark.parametrize(
    "reply",
    [
        " 42\n",
        "**42**",
        "6 × 7 is not 41.\nAnswer: 42",
        "Answer: 41\nNo, wait.\n**Final answer:** 42",
        "## Answer\n42",
        "So the answer is 42. That was easy.",
        r"It is $\boxed{42}$.",
        "6 × 7\n#### 42",
        '{"reasoning": "Answer: 41?", "answer": 42}',
        '```json\n{"answer": "42"}\n```',
        "<think>Answer: 41</think>42",
        "Answer:\r\n```\r\n42\r\n```",
        "```python\nprint('Answer: 41')\n```\nAnswer: 42",
    ],
)
def test_the_answer_is_found(reply):
    assert find_answer(reply) == "42"


@pytest.mark.parametrize("reply", ["", " \n", "<think>Answer: 42", r"\boxed{42", "Answer:", '{"answer": null}'])
def test_no_answer_is_never_right(reply):
    assert find_answer(reply) is None and score("exact", reply, "") == 0


@pytest.mark.parametrize(
    ("grader", "answer", "target", "expected"),
    [
        ("exact", "42.0", "42", 1),
        ("exact", "$1,200.", "1200", 1),
        ("exact", "Paris.", "paris", 1),
        ("exact", '["a",1]', "['a', 1]", 1),
        ("exact", "142", "42", 0),
        ("exact", "-42", "42", 0),
        ("exact", "41 or 42", "42", 0),
        ("exact", "7", "007", 0),
        ("exact", "'abc'", "ABC ", 0),
        ("exact", "'42'", "42", 1),
        ("exact", '"Positive"', "positive", 1),
        ("exact", "New York", "New\xa0York", 1),
        ("exact", "((1, 2),)", "(1, 2)", 0),
        ("exact", "(1, 2)", "[1, 2]", 0),
        ("exact", "12345678901234567891", "12345678901234567890", 0),
        ("choice", "(b)", "B", 1),
        ("choice", "B) blue", "B", 1),
        ("choice", "blue", "B", 1),
        ("choice", "A or B", "A", 0),
        ("choice", "A colour that I cannot name", "A", 0),
        ("qa", "The Eiffel Tower.", "eiffel tower", 1),
        ("f1", "Eiffel", "Eiffel Tower", 2 / 3),
        ("f1", "no way", "no", 0),
        ("math", "025", "25", 1),
        ("math", "0.5", r"\frac{1}{2}", 1),
        ("math", r"\sqrt{3}", r"\sqrt{2}", 0),
    ],
)
def test_graders(grader, answer, target, expected):
    assert score(grader, f"Answer: {answer}", target, "The sky?\nA) red\nB) blue") == pytest.approx(expected)


@pytest.mark.parametrize("function", [lambda a, b: 2, lambda a, b: None, lambda a, b: float("nan"), lambda a, b: 1 / 0])
def test_a_users_grader_that_misbehaves_gives_no_score(function):
    with pytest.raises(MoflowError, match="'41' and the target '42'"):
        score(function, "41", "42")


def test_algebra_that_never_ends_is_wrong_and_the_next_answer_is_graded(monkeypatch):
    monkeypatch.setattr("moflow_nb.evaluation.graders.MATH_SECONDS", 0.5)
    assert score("math", "Answer: 9^{9^{9^9}}", "2") == 0
    monkeypatch.undo()
    assert score("math", "Answer: 2/4", "0.5") == 1


def test_a_judge_is_paid_for_and_its_silence_is_no_verdict():
    def judged(verdict, budget=1.0):
        judge = function_model(lambda messages: verdict, name="j", price=Price(0, 0, 0.01))
        ledger = Ledger({"j": judge}, budget=budget)
        return *resolve_grader("judge:j", fetch=ledger.fetch).grade([(Example("?", "42"), "42")]), ledger.spent

    assert judged("Verdict: correct") == (1, 0.01) and judged("**Verdict:** Incorrect.") == (0, 0.01)
    assert judged("Verdict: correct", budget=0) == (None, 0)
    with pytest.raises(MoflowError, match="no verdict"):
        judged("Hard to say.")


SIGNS = [
    *("Answer:", "the answer is ", '"answer": ', "\\boxed{", "#### ", "<think>", "</think>", "```", "```python\n"),
    *("def f(", "    return ", "**", "\\[", "\\text{", "1e999", "\ud800", "\0", *"{}[]()\"'$\\\n\r ,.:1-_#"),
]
REPLIES = st.lists(st.sampled_from(SIGNS) | st.text(max_size=3), max_size=20).map("".join)


@settings(max_examples=200, deadline=None)
@given(REPLIES, REPLIES)
def test_any_reply_gets_an_answer_and_a_score(reply, target):
    assert isinstance(canonical(find_answer(reply) or ""), str)
    assert all(0 <= score(grader, reply, target) <= 1 for grader in ("exact", "choice", "qa", "f1"))


@settings(deadline=None)
@given(st.text(), st.text("abc XYZ 123.,\n"))
def test_a_json_field_comes_back_unchanged(answer, reasoning):
    assert find_answer(json.dumps({"reasoning": reasoning, "answer": answer})) == answer


def test_exact_agrees_with_recorded_verdicts(shared_data):
    items, replies = (
        [json.loads(line) for line in read_bytes(shared_data / "cruxeval" / f"{name}.jsonl.gz").splitlines()]
        for name in ("items", "responses")
    )
    examples = {item["id"]: Example(item["input"], item["target"]) for item in items}
    scores = resolve_grader("exact").grade([(examples[row["id"]], row["text"]) for row in replies])
    causes = Counter(
        cause_of_difference(row, examples[row["id"]].target)
        for row, ours in zip(replies, scores, strict=True)
        if ours != row["correct"]
    )
    assert causes["unexplained"] <= 3 and causes["case, outer spaces or a full stop"] <= 27, causes  # of 12,800


def cause_of_difference(row, target):
    """Why `exact` and the recording, which compares the strings that it has extracted and stripped, may differ."""
    ours, theirs = find_answer(row["text"]) or "", row["answer"]
    if theirs is None or ours.strip("'\"").replace("\n", "\\n") != theirs.strip("'\""):
        return "unexplained" if row["correct"] else "the recording lost the answer"
    if row["correct"]:
        return "the recording strips quotes and escapes newlines" if re.search("['\"\n]", ours) else "unexplained"
    if collection_in(theirs) is not None and collection_in(theirs) == collection_in(target):
        return "the same value, spelt differently"
    if re.fullmatch(r"[\d.]+", theirs + target) and float(theirs) == float(target):
        return "the same value, spelt differently"
    same = len({text.lower().strip(" .'\"") for text in (theirs, target)}) == 1
    return "case, outer spaces or a full stop" if same else "unexplained"
