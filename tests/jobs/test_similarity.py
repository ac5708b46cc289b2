import ast
import json
import random
import sys
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moflow_nb.evaluation import similarity
from moflow_nb.evaluation.similarity import cosine, resolve_similarity, sfe, word_similarity
from moflow_nb.models.errors import MoflowError, read_bytes
from moflow_nb.workflows.code import as_text, split_reply

names = st.sampled_from(["a", "total", "itemCount", "数"])
expressions = st.recursive(
    names | st.integers(0, 9).map(str) | st.just("'some text'"),
    lambda inner: st.builds(
        str.format, st.sampled_from(["({} + {})", "max({}, {})", "[{} for a in {}]"]), inner, inner
    ),
    max_leaves=4,
)
STATEMENTS = ["{} = {}", "def {}(a):\n    return {}", "for {} in {}:\n    print(a)", "class {}:\n    a = {}"]
statements = st.builds(str.format, st.sampled_from(STATEMENTS), names, expressions)
programs = st.lists(statements, min_size=1, max_size=3).map("\n".join)
projects = st.lists(programs, min_size=1, max_size=3)
prose = st.lists(st.sampled_from(["the", "cat", "天气", "42", "?"])).map(" ".join)


def project(sources, prefix="file"):
    return as_text({f"{prefix}{n}.py": source for n, source in enumerate(sources)})


replies = (
    st.text() | prose | programs | projects.map(project) | st.builds("{}\n```python\n{}\n```".format, prose, programs)
)
ADD = "def add(left, right):\n    if left > 0:\n        return left + right\n    return right"


@given(replies, replies)
@settings(deadline=None, max_examples=200)
def test_symmetric_bounded_and_one_on_itself(first, second):
    found = sfe(first, second)
    assert found == sfe(second, first)
    assert all(0 <= value <= 1 for value in [found.score, *found.parts.values()])
    assert sfe(first, first).score == 1


@given(programs, programs | projects.map(project))
@settings(deadline=None, max_examples=60)
def test_code_is_unmoved_by_formatting(code, other):
    for same in [
        ast.unparse(ast.parse(code)),
        code.replace("    ", "\t").replace(" = ", "=").replace("'", '"').replace("\n", "  # note\r\n\r\n"),
        f"```python\n{code}\n```",
        "  " + code.replace("\n", "\n  "),
    ]:
        assert sfe(same, code).score == 1
        assert sfe(same, other).score == pytest.approx(sfe(code, other).score)


@given(prose, prose)
@settings(deadline=None)
def test_text_is_unmoved_by_formatting(text, other):
    assert sfe(text.upper().replace(" ", " \n") + "\n", other) == sfe(text, other)


@given(projects, projects)
@settings(deadline=None, max_examples=40)
def test_names_and_order_of_files_do_not_matter(ours, theirs):
    assert sfe(project(ours[::-1], "other"), project(theirs)).score == pytest.approx(
        sfe(project(ours), project(theirs)).score
    )


def test_a_missing_file_costs_what_it_held():
    small = "print(1)"
    whole = project([ADD, small])
    assert 0 < sfe(project([small]), whole).score < sfe(project([ADD]), whole).score < 1


def test_each_part_moves_alone_and_the_weights_are_the_papers():
    changed_logic = sfe(ADD, ADD.replace("+", "-"))
    assert changed_logic.parts["interface"] == changed_logic.parts["semantics"] == 1 > changed_logic.parts["logic"]
    score, parts = sfe(ADD, ADD.replace("left", "first"))
    assert parts["logic"] == 1 > max(parts["interface"], parts["semantics"])
    assert score == pytest.approx(0.2 * parts["interface"] + 0.5 + 0.3 * parts["semantics"])


@pytest.mark.parametrize(
    "text",
    ["42", "-1.5", "Paris", "pass", "Answer: 42", "Paris (France)", '{"a": 1}', "def f(:", "```js\nf.g(1)\n```", ""],
)
def test_these_are_text(text):
    assert sfe(text, text) == (1, {"text": 1})


def test_which_parts_apply():
    assert set(sfe("    return a + 1", "    return a").parts) == {"logic", "semantics"}
    mixed = sfe(f"It adds.\n```python\n{ADD}\n```", f"It sums.\n```python\n{ADD}\n```")
    assert mixed.parts == {"interface": 1, "logic": 1, "semantics": 1, "text": 0.5} and 0.5 < mixed.score < 1


def test_broken_code_is_compared_as_text_but_does_not_beat_a_rewrite():
    broken, rewrite = ADD.replace(":", "", 1), "def add(left, right):\n    return right + max(left, 0)"
    assert sfe(broken, ADD).parts["text"] == 1
    assert 0 < sfe(broken, ADD).score < sfe(rewrite, ADD).score


@pytest.mark.parametrize(
    ("text", "near", "far"),
    [
        ("今天天气很好", "今天天气不错", "我想吃面条"),
        ("Кошка спит дома", "кошка спит", "собака бежит"),
        ("बिल्ली घर में है", "बिल्ली घर", "बाल लो"),
        ("วันนี้อากาศดี", "อากาศดีมาก", "ผมชอบแมว"),
        ("🙂🙂!", "🙂", "🚀"),
        ("It is -3.14", "-3.14", "3.14"),
    ],
)
def test_any_script(text, near, far):
    assert sfe(text, far).score < 0.4 < sfe(text, near).score


@pytest.mark.parametrize(
    "code", ["x = " + "-" * 140 + "1", f"x = 0x{'f' * 9999}", "x = '\0'", "(" * 9999], ids=range(4)
)
def test_odd_code_gets_a_score(code):
    assert sfe(code, code).score == 1 > sfe(code, ADD).score


def test_own_functions():
    assert resolve_similarity("sfe") is sfe
    assert resolve_similarity(lambda ours, theirs: np.float32(len(ours) / len(theirs)))("a", "ab").score == 0.5
    assert resolve_similarity(sfe)(ADD, "x = 1") == sfe(ADD, "x = 1")
    assert sfe("a", "b", text=lambda *texts: 0.25).score == 0.25 != cosine("a", "b")
    with pytest.raises(MoflowError, match="Unknown similarity 'bleu'"):
        resolve_similarity("bleu")


@pytest.mark.parametrize("value", [1.5, -0.5, float("nan"), None, "1", np.ones(2)])
def test_a_score_out_of_range_is_refused(value):
    with pytest.raises(MoflowError, match="from 0 to 1"):
        resolve_similarity(lambda *texts: value)("a", "b")


def test_missing_embeddings_name_the_extra(monkeypatch):
    similarity._embedder.cache_clear()
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(MoflowError, match=r"moflow-nb\[embeddings\]"):
        resolve_similarity("embeddings")


@pytest.mark.parametrize("part", ["whole reply", "code", "prose"])
def test_the_default_tells_tasks_apart_as_well_as_word_cosine(part, shared_data):
    by_task = defaultdict(list)
    for row in map(json.loads, read_bytes(shared_data / "humaneval" / "responses.jsonl.gz").splitlines()):
        text = {"whole reply": row["text"], "code": row["answer"]}.get(part) or split_reply(row["text"])[0]
        if row["sample"] == 0 and (part != "prose" or ("```" in row["text"] and len(text) > 100)):
            by_task[row["id"]].append(text)
    rng = random.Random(1)
    pairs = [rng.sample(texts, 2) for texts in by_task.values() if len(texts) > 1]

    def auc(measure):
        same = np.array([measure(*pair) for pair in pairs])[:, None]
        other = [measure(pair[0], pairs[at - shift][1]) for at, pair in enumerate(pairs) for shift in (11, 37, 59)]
        return np.mean(same > other) + np.mean(same == other) / 2

    assert auc(lambda *texts: word_similarity(*texts).score) >= auc(cosine) > 0.9


@given(replies, replies)
@settings(deadline=None, max_examples=60)
def test_the_default_is_symmetric_bounded_and_one_on_itself(first, second):
    assert 0 <= word_similarity(first, second).score == word_similarity(second, first).score <= 1
    assert word_similarity(first, first).score == 1
