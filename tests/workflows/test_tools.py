import gzip
import json
import random
import warnings

import pytest

from moflow_nb.workflows.code import REPORT_CHARACTERS, TOOLS, SandboxError, as_text, failed_tests, visible_tests_in

TASK = 'import math\n\ndef half(x):\n    return x / 2\n\ndef f(x):\n    """The root of half of x."""\n'
TESTS = ["assert f(8) == 2", "def check(candidate):\n    assert candidate(18) == 3\ncheck(f)"]
BODY = "return math.sqrt(half(x))"
WHOLE = f"def f(x):\n    {BODY}\n"


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as lines:
        return [json.loads(line) for line in lines]


def hidden(item):
    return [f"{item['tests']}\ncheck({item['entry_point']})"]


@pytest.mark.parametrize(
    "reply",
    [
        WHOLE,
        BODY,
        f"\n  {BODY}\n",
        f"\t{BODY}\n\nassert f(1) == 7",
        f"    def f(x):\n        {BODY}",
        f"    def f(x):\n        {BODY}\n    return f(x)",
        f"Here:\n```python\n    {BODY}\n```",
        f"Wrong:\n```python\ndef f(x): return 0\n```\nRight:\n```python\n{WHOLE}```\nUse:\n```python\nf()\n```",
        f"{WHOLE}assert f(2) == 5\nresult = f(-1)\nprint(result)",
        f"{WHOLE}def main():\n    assert f(2) == 5\nmain()\nn = int(input())\nprint(n)",
        f"{WHOLE}if __name__ == '__main__':\n    def g(): return 1\n    raise SystemExit",
        f"from __future__ import annotations\n{WHOLE}",
        "ROOTS = {}\ndef fill():\n    ROOTS.update({8: 2, 18: 3})\nfill()\ndef f(x): return ROOTS[x]",
        "def f(x): return f.roots[x]\nf.roots = {8: 2, 18: 3}",
        "f = lambda x: (x / 2) ** 0.5",
        f"type Number = float\n{WHOLE}",
        as_text(
            {
                "main.py": "import lib.roots\ndef f(x): return lib.roots.of(x / 2)",
                "lib/roots.py": "of = lambda x: x**.5",
            }
        ),
    ],
)
def test_right_replies_pass(reply):
    assert failed_tests(TASK, reply, TESTS) == []


@pytest.mark.parametrize(
    "reply",
    ["", "I cannot.", "    return x", "import sys\nsys.exit(0)", "    import os; os._exit(0)", "if False: \\", "'''"],
)
def test_wrong_replies_fail(reply):
    assert failed_tests(TASK, reply, TESTS) == TESTS


@pytest.mark.parametrize("task", [f"Finish this:\n{TASK}\nBe brief.", f"Finish:\n```python\n{TASK}```", "def f(x):"])
def test_the_task_may_hold_prose(task):
    assert failed_tests(task, "    return (x / 2) ** 0.5", TESTS) == []


def test_a_timeout_fails_only_its_own_test():
    assert failed_tests(TASK, "    while x == 8: pass\n    return 3", TESTS, seconds=0.3) == TESTS[:1]


def test_verdicts_are_remembered_and_sandbox_failures_are_not(monkeypatch):
    def broken(*args, **kwargs):
        raise SandboxError("broken")

    assert failed_tests("", "x = 1", ["assert x == 1"]) == []
    with monkeypatch.context() as patch:
        patch.setattr("moflow_nb.workflows.code.run_python", broken)
        assert failed_tests("", "x = 1", ["assert x == 1"]) == []
        for check in (failed_tests, TOOLS["run tests"], TOOLS["run code"]):
            with pytest.raises(SandboxError):
                check("", "x = 2", ["assert x == 2"])
    assert failed_tests("", "x = 2", ["assert x == 2"]) == []


def test_every_reference_solution_passes(shared_data):
    humaneval, mbpp = rows(shared_data / "humaneval/items.jsonl.gz"), rows(shared_data / "questions/mbpp.jsonl")
    assert (len(humaneval), len(mbpp)) == (164, 300)
    assert [item["id"] for item in humaneval if failed_tests(item["input"], item["target"], hidden(item))] == []
    assert [row["task_id"] for row in mbpp if failed_tests(row["text"], row["code"], row["test_list"])] == []


def test_verdicts_agree_with_recorded_ones(shared_data):
    items = {item["id"]: item for item in rows(shared_data / "humaneval/items.jsonl.gz")}
    agreed = 0
    for row in random.Random(1).sample(rows(shared_data / "humaneval/responses.jsonl.gz"), 100):
        item = items[row["id"]]
        agreed += row["correct"] != bool(failed_tests(item["input"], row["text"], hidden(item), seconds=1))
    assert agreed >= 95


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (">>> f(1)  # one\n[1]", "assert f(1) == [1]"),
        (">>> f(1) == 2\nTrue", "assert (f(1) == 2) == True"),
        (">>> xs = [1]\n>>> f(xs)\n1", "xs = [1]\nassert f(xs) == 1"),
        ("f('a') ➞ 'b'", "assert f('a') == 'b'"),
        ("So f((1, 2)) should return 3.", "assert f((1, 2)) == 3"),
        ("assert f(1)==2\nassert f(1)==2", "assert f(1)==2"),
        (">>> f(1)\n\n", None),
        (">>> f(1)\nTraceback (most recent call last):", None),
        (">>> print(f(1))\n1", None),
        ("f(x) == 0", None),
        ("assert that it works well", None),
    ],
)
def test_visible_tests(text, expected):
    assert visible_tests_in(f"def f(x):\n{text}") == ((expected,) if expected else ())


@pytest.mark.parametrize(
    ("tool", "reply", "report"),
    [
        ("syntax check", f"    {BODY}", "The syntax is valid."),
        (
            "syntax check",
            as_text({"a.py": "x = 1", "b.py": "\nx = ("}),
            "Syntax error in b.py, line 2: '(' was never closed",
        ),
        ("syntax check", "```js\nlet x\n```", "The reply holds no Python code."),
        ("undefined names", f"    {BODY} + zeta + alpha", "Undefined names: alpha, zeta."),
        ("undefined names", as_text({"a.py": "y = 1", "b.py": "print(y)"}), "Undefined names: y."),
        (
            "list dependencies",
            as_text({"a.py": "import os.path, b\nfrom numpy import e", "b.py": "x = 1"}),
            "Standard library: os.\nOther packages: numpy.",
        ),
        (
            "summarise code",
            "class A(B):\n  'An A.'\n  def m(self) -> int: pass",
            "class A(B): An A.\n    def m(self) -> int:",
        ),
        ("run tests", "    return 3", "1 of 2 tests passed.\nFailed: assert f(8) == 2\n  AssertionError: got 3"),
        (
            "run code",
            "print(f)\n1 / 0",
            "The code stopped. ZeroDivisionError: division by zero\nIt printed:\n<function f>",
        ),
        (
            "run code",
            as_text({"main.py": "import b\nprint(b.y)", "b.py": "y = 4"}),
            "The code ran to its end.\nIt printed:\n4",
        ),
    ],
)
def test_reports(tool, reply, report):
    assert TOOLS[tool](TASK, reply, TESTS) == report


def test_reports_do_not_vary():
    code = "import random, time\nprint(time.time(), time.perf_counter(), random.random(), object())"
    assert TOOLS["run code"]("", code, ()) == TOOLS["run code"]("", f"{code}\npass", ())


@pytest.mark.parametrize(
    "reply",
    [
        "[" * 9999,
        "x = " + "-" * 140 + "1",
        "x = " + "lambda: " * 140 + "1",
        "x = 1" + "+1" * 50_000,
        "x = '\0'",
        "x = '\ud800'",
        f"def f(x=0x{'f' * 9999}): pass",
        f"x: '{'-' * 99999}1' = 1",
        r"""x: "'\\d'" = '\d' is 1""",
        "print('x' * 10**6)",
    ],
    ids=range(10),
)
def test_odd_code_gets_a_short_report_and_no_warning(reply):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert all(0 < len(tool(TASK, reply, TESTS)) <= REPORT_CHARACTERS + 6 for tool in TOOLS.values())
    assert not caught
