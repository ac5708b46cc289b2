import pytest

from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.models.errors import MoflowError
from moflow_nb.workflows.examples import read_inputs, read_task

COLOURS = ["red", "green", "blue", "grey"]


@pytest.mark.parametrize(
    ("row", "name", "target"),
    [
        ({"question": "2 + 3?", "answer": "2 + 3 = <<2+3=5>>5\n#### 5"}, "GSM8K", "5"),
        ({"problem": "Half?", "level": "1", "solution": r"So $\boxed{\frac{1}{2}}$."}, "MATH", r"\frac{1}{2}"),
        ({"ID": "I-1", "Problem": "Find n.", "Answer": 25}, "AIME", "25"),
        ({"question": "Who?", "answer": "Ann", "context": [["Ann", ["She ran."]]]}, "HotpotQA", "Ann"),
        ({"input": "2 + 3?", "target": "#### 5", "choices": COLOURS}, "", "#### 5"),
        ({"question": "a + b?", "a": 1, "b": 2, "answer": 3}, "", "3"),
    ],
)
def test_layouts_are_known_by_their_fields(row, name, target):
    task = read_task([row])
    assert (task.name, task.examples[0].target) == (name, target)


@pytest.mark.parametrize(
    "row",
    [
        {"choices": COLOURS, "answer": 2, "subject": "art"},
        {"options": COLOURS, "answer": "C"},
        {"options": COLOURS, "answer": "blue"},
        {"choices": {"label": list("ABCD"), "text": COLOURS}, "answerKey": "C"},
        dict(zip("ABCD", COLOURS, strict=True)) | {"answer": "c"},
        {"Correct Answer": "blue", **{f"Incorrect Answer {n}": text for n, text in enumerate(["red", "grey"], 1)}},
    ],
)
def test_the_right_letter_follows_the_shuffle(row):
    examples = [read_task([{"question": "The sky?", **row}], seed=seed).examples[0] for seed in range(12)]
    assert all(f"\n{example.target}) blue" in example.input for example in examples)
    assert len({example.target for example in examples}) > 1


@pytest.mark.parametrize(
    "row",
    [
        {"Correct Answer": "blue", "Incorrect Answer 1": "red", "Explanation": "It is blue.", "Feedback_EV_1": "blue"},
        {"Correct Answer": "blue", "Incorrect Answer 1": "red", "Pre-Revision Incorrect Answer 1": "red"},
        {"options": COLOURS, "answer": "C", "answer_text": "blue", "cot_content": "So blue.", "rationale": "blue"},
        {"context": [["Sky", ["It is up."]]], "answer": "blue", "supporting_facts": [["blue", 0]]},
    ],
)
def test_a_row_does_not_give_its_answer_away(row):
    assert read_task([{"id": 7, "question": "The sky?", **row}]).examples[0].row == {"id": 7, "question": "The sky?"}


def test_a_column_that_a_layout_does_not_show_is_named():
    task = read_task([{"question": "2 + 3?", "hint": "Add.", "subject": "sums", "answer": "#### 5"}])
    assert task.name == "GSM8K" and "hint, subject" in task.notes[0]


def test_options_that_refer_to_others_keep_their_order():
    row = {"question": "The sky?", "options": ["red", "blue", "None of the above"], "answer": "B"}
    assert {read_task([row], seed=seed).examples[0].target for seed in range(12)} == {"B"}


def test_an_answer_that_could_be_a_place_or_a_text_is_refused():
    with pytest.raises(MoflowError, match=r"row 1: .* just one option"):
        read_task([{"question": "1 + 0?", "choices": ["1", "2", "3"], "answer": 1}])


def test_humaneval_hides_its_tests_and_calls_them():
    prompt, test = 'def twice(x):\n    """Double."""\n', "def check(candidate):\n    assert candidate(3) == 6\n"
    task = read_task([{"prompt": prompt, "entry_point": "twice", "test": test, "canonical_solution": "    return 2*x"}])
    (example,) = task.examples
    assert example.input == prompt
    assert resolve_grader(task.grader).grade([(example, example.target), (example, "    return x")]) == [1, 0]


@pytest.mark.parametrize(
    ("file", "name", "rows"),
    [("gsm8k.jsonl", "GSM8K", 300), ("mbpp.jsonl", "MBPP", 300), ("hotpotqa.json", "HotpotQA", 50)],
)
def test_real_files_in_their_original_fields(file, name, rows, shared_data):
    task = read_task(path := shared_data / "questions" / file)
    assert (task.name, len(task.examples)) == (name, rows)
    assert [each.input for each in read_inputs(path).examples] == [example.input for example in task.examples]
    if name == "MBPP":
        assert all(example.tests.splitlines()[-1] not in example.input for example in task.examples[:20])
    else:
        replies = [(example, f"So it goes.\nAnswer: {example.target}") for example in task.examples]
        assert resolve_grader(task.grader).grade(replies) == [1] * rows
