"""How long does the default grader take?

Processor time for an ordinary reply of about 500 characters, and for the worst of some replies that repeat one phrase,
as a model stuck in a loop does. Time that is linear in a reply's length grows tenfold between the last two columns.
"""

import time

import pandas as pd

from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.workflows.examples import Example

TARGETS = {"exact": "[1]", "text": "Oslo", "number": "42", "label": "spam", "choice": "B", "date": "2024-03-05"}
TARGETS["json"] = '{"a": 1}'
WORKING = "She buys 3 boxes of 14 pens, and pays with a note of 50 dollars. So we multiply, and check the result.\n" * 5
LOOPS = ["Answer: ", "the answer is ", "\\boxed{", "```\n", "1 ", "1", "one ", "spam or ", "A) ", "Wait, ", *'{("*\n ']


def milliseconds(name: str, replies: list[str]) -> float:
    """The mean time for one of these replies."""
    example = Example("Which?\nA) Lyon\nB) Oslo", TARGETS[name])
    grader, start = resolve_grader(name, examples=[example]), time.process_time()
    grader.grade([(example, reply) for reply in replies])
    return 1000 * (time.process_time() - start) / len(replies)


def run(quick: bool = False) -> pd.DataFrame:
    """No reply is graded twice, so no cache helps."""
    table = {}
    for name, target in TARGETS.items():
        ordinary = [f"{WORKING}Step {n} of {name} is done. It is {target}." for n in range(5 if quick else 500)]
        table[name] = {"ms": milliseconds(name, ordinary)}
        for size in (100, 1000) if quick else (100_000, 1_000_000):
            loops = [f"{name}\n{start}{loop * (size // len(loop))}x" for loop in LOOPS for start in ("", "Answer:\n")]
            table[name][f"worst ms at {size:,}"] = max(milliseconds(name, [each]) for each in loops)
    return pd.DataFrame(table).T.rename_axis("grader")
