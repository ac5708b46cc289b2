"""The default grader: the kind that the targets choose, and how each kind reads a reply."""

import datetime
import json
import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.models.errors import read_bytes
from moflow_nb.workflows.answers import Kind, kind_of, read_answer
from moflow_nb.workflows.examples import read_task

OPTIONS = "Which city?\nA) Lyon\nB) Paris\nC) Rome\nD) Oslo"
LABELS = ["positive", "negative", "neutral", "spam", "not_spam", "card_arrival", "lost_or_stolen_card"]
OTHERS = {
    "number": ["12", "3.5", "-8", "1200"],
    "label": LABELS * 2,
    "yes or no": ["yes", "no"] * 2,
    "choice": ["A", "B", "C", "D"],
    "date": ["2021-01-31", "1999-12-01"],
    "json": ['{"a": 1}', '{"b": [2]}'],
    "text": ["Oslo", "Marie Curie", "carbon dioxide", "Lima", "tin"],
    "exact": ["[1, 2]", "] )", "hELLo", "a\nb"],
}


def grader_for(rows):
    task = read_task(rows)
    return resolve_grader(task.grader, examples=task.examples), task.examples


def score(kind, reply, target, question="?"):
    """The default grader's score, in a task whose other targets are of this kind."""
    others = [{"input": f"row {place}", "target": each} for place, each in enumerate(OTHERS[kind])]
    grader, examples = grader_for([{"input": question, "target": target}, *others])
    assert grader.name == kind.replace("yes or no", "label")
    return grader.grade([(examples[0], reply)])[0]


RIGHT = {
    "number": [
        ("17% of 240 is **40.8**.", "40.8"),
        ("17% of 240 = 0.17 × 240 = 40.8", "40.8"),
        ("Answer: 47 km", "47"),
        ("Answer: 25%", "25"),
        ("Answer: 25%", "0.25"),
        ("Answer: €40", "40"),
        ("Answer: 1/2", "0.5"),
        (r"\boxed{25\%}", "25%"),
        (r"\boxed{1{,}200}", "1200"),
        (r"so $x = \dfrac{3}{4}$", "0.75"),
        (r"\boxed{-\frac{1}{2}}", "-0.5"),
        (r"\boxed{18 \text{ dollars}}", "18"),
        ("Answer: x = 5", "5"),
        ("The answer is 36!", "36"),
        ("Answer: 42 (6 × 7)", "42"),
        ("Answer: 6 × 7 = 42", "42"),
        ("Answer: 42. This is because 6 × 7 = 42.", "42"),
        ("The answer is 42.\n\nI am confident this answer is correct.", "42"),
        ('The previous reply gave {"answer": 41}, which is wrong.\nAnswer: 42', "42"),
        ("<answer>42</answer>", "42"),
        ("答案：42", "42"),
        ("答案是42。", "42"),
        ("Réponse : 42", "42"),
        ("Forty-two.", "42"),
        ("Answer: forty-two", "42"),
        ("About 1.5 million people.", "1500000"),
        ("It is 42, not 41.", "42"),
        ("It is not 41 but 42.", "42"),
        ("Answer: 41\nWait, that is wrong. It is 42.", "42"),
        ("Answer: 41\nThat was a slip: the answer is 42.", "42"),
        ("42\n\nSix rows of 7 make that many, 7 to a row.", "42"),
        ("Result: 42\nConfidence: 0.9", "42"),
        ("She has 42 apples because 6 boxes hold 7 each.", "42"),
        ("1. Take 6 boxes.\n2. Each holds 7.\n3. That makes 42.", "42"),
        ("Answer: Let us count.\n6 × 7 = 42", "42"),
        ("Answer: She has 6 boxes. Each holds 7. So she has 42.", "42"),
        ("The answer is simple: 6 × 7 = 42", "42"),
        ("6 × 7 = 42. I hope this answer is helpful.", "42"),
        ("The temperature is −5 °C.", "-5"),
        ("Answer: 2 1/2 cups", "2.5"),
        ("Answer: 0.5 (or 1/2)", "0.5"),
        ("Answer: 3 × 10^5", "300000"),
        ("Answer: 007", "007"),
        *((f"Answer: {each}", "1200000") for each in ["$1.2M", "1.2 Million", "12,00,000", "1'200'000"]),
        ("Answer: 2½", "2.5"),
        ("Answer: 300 K", "300"),
        ("Answer: Minus five", "-5"),
        ("<thinking>Answer: 41</thinking>\nIt is 42.", "42"),
        ("It has 42 students [1].", "42"),
        ("The total is 42.\n\nHere is the breakdown:\n- 30 apples\n- 12 pears", "42"),
        ("It is 42. Let me know if you want the other 2 parts.", "42"),
        ('{"result": 42, "confidence": 0.9}', "42"),
        ("Answer: __42k__", "42000"),
        ("Answer: 12345678901234567891", "12345678901234567891"),
    ],
    "choice": [
        ("The answer is (B).", "B"),
        ("Answer: B) Paris", "B"),
        ("Answer: C", "(C)"),
        *((reply, "B") for reply in ["b", "Ｂ", "答案是B", "B is the capital, unlike C."]),
        ("It is Paris.", "B"),
        ("B. Paris", "B"),
        ("B, because Lyon is smaller.", "B"),
        ("I think the best option is A.", "A"),
        ("A is correct.", "A"),
        ("A) Lyon is too small.\nB) Paris fits.\nC) Rome is in Italy.\n\nSo I choose B.", "B"),
        ("**B) Paris**\n\nA) Lyon is too small.\nC) Rome is in Italy.", "B"),
        ("A is wrong, and B is right.", "B"),
    ],
    "yes or no": [
        ("Yes, it is prime.", "yes"),
        ("No, it is not.", "no"),
        ("It has no other divisors, so yes.", "yes"),
        ("Yes. There is no doubt.", "yes"),
    ],
    "label": [
        ("**Positive**\n\nThe reviewer loves it.", "positive"),
        ("Sentiment: positive", "positive"),
        ("Answer: NOT_SPAM", "not_spam"),
        ("This is not spam.", "not_spam"),
        ("Card arrival", "card_arrival"),
        ("I must choose positive, negative or neutral.\n\nNegative", "negative"),
        ("<label>spam</label>\n<reason>It is like no positive mail</reason>", "spam"),
        ("The intent is `lost_or_stolen_card`.", "lost_or_stolen_card"),
        ('{"sentiment": "positive", "reason": "nothing negative"}', "positive"),
        ("It is not negative; it is positive.", "positive"),
        ("Positive, rather than negative.", "positive"),
        ("The review has a positive tone.", "positive"),
        ("The sentiment is positive, despite one negative remark.", "positive"),
        ("Negative. Actually, positive.", "positive"),
    ],
    "date": [
        ("Answer: March 5, 2024", "2024-03-05"),
        ("It was on the 5th of March 2024.", "2024-03-05"),
        ("2024-03-05T00:00:00", "March 5, 2024"),
        ("Four days after 1 March 2024 is 5 March 2024.", "2024-03-05"),
        ("05.03.2024", "2024-03-05"),
        ("2024 March 5", "2024-03-05"),
    ],
    "json": [
        ('{"question": "2+2", "answer": "4"}', '{"question": "2+2", "answer": "4"}'),
        ('Here:\n```json\n{"b": 2.0,\n "a": "}"}\n```\nDone.', '{"a": "}", "b": 2}'),
        ('{"reasoning": "easy", "answer": {"a": 2}}', '{"a": 2}'),
        ("{'a': True}", '{"a": true}'),
    ],
    "text": [
        ("The capital of France is **Paris**.", "Paris"),
        ("The capital of France is Paris.", "Paris"),
        ("Paris is the capital of France.", "Paris"),
        ("Sure! It's Paris, which lies on the Seine.", "Paris"),
        ("Paris. It lies on the Seine.", "Paris"),
        ("Answer: Paris (France)", "Paris"),
        *((reply, "Paris") for reply in ["<b>Paris</b>", "<city>Paris</city>", "Paris<|im_end|>", "Paris</s>"]),
        *((reply, "Paris") for reply in ["# Paris", "[Paris](https://example.org)", r"\boxed{\text{Paris}}"]),
        ("Answer: the Eiffel Tower", "Eiffel Tower"),
        ("Hamlet was written by William Shakespeare.", "William Shakespeare"),
        ("Answer: Gone Is the Night", "Gone is the night"),
        ("Answer: St. Louis", "St. Louis"),
        ("Answer: Lyon\nWait, no. It is Paris.", "Paris"),
        ("Yes, it is prime.", "yes"),
        ("Sentiment: positive", "positive"),
        ("**Positive**\n\nThe reviewer loves it.", "positive"),
        ("Answer: NOT_SPAM", "not_spam"),
    ],
    "exact": [("Answer:\napple\npear", "apple\npear"), ("So the answer is ] >.", "] >")],
}
WRONG = {
    "number": [
        ('The previous reply gave {"answer": 41}, which is wrong.\nAnswer: 42', "41"),
        *(("Answer: 41 or 42", each) for each in ("41", "42")),
        *((reply, "42") for reply in ["Answer: 142", "Answer: 42 (or maybe 43)", "Answer: 42-45", "Answer: 42^2"]),
        *((reply, "42") for reply in ["It is not 42.", "Between 40 and 42.", "More than 42.", "42 is wrong."]),
        *((reply, "42") for reply in ["40, 41, 42", "6 × 7 = 42\nAnswer: I cannot say", r"\boxed{\sqrt{42}}"]),
        *((reply, "42") for reply in ["Answer: 42\nWait, it is 43.", "- 41\n- 42", "<think>42", "Answer: 42 + 1"]),
        *((reply, "42") for reply in ["Answer: 42½", "Answer: < 42", "<thinking>The answer is 42"]),
        ("Answer: 5", "-5"),
        ("Answer: 15", "1.5"),
        ("Answer: 7", "007"),
        ("Answer: 0.25%", "25%"),
        ("No one knows.", "1"),
        ("Answer: 12345678901234567891", "12345678901234567890"),
    ],
    "choice": [
        *((reply, "A") for reply in ["A or B", "A city that I cannot name", "Not A.", "Answer: A, B", "Answer: A/B"]),
        *((OPTIONS, each) for each in "AD"),
    ],
    "yes or no": [("There is no way to tell.", "no"), ("Yes and no.", "yes"), ("I do not know.", "no")],
    "label": [
        *((reply, "positive") for reply in ["It is not positive.", "Positive or negative, I cannot tell."]),
        *((reply, "positive") for reply in ["I don't think it is positive.", "non-positive", "Positively awful."]),
        *((reply, "positive") for reply in ["positive/negative", "Answer:\n- positive\n- sad", "Positive or mixed"]),
        ("positive\nnegative\nneutral", "positive"),
        ("Positive or negative, I cannot tell.", "negative"),
        ("Answer: not_spam", "spam"),
        ("positive: 0.1\nnegative: 0.8", "positive"),
        *((reply, "positive") for reply in ["Far from positive.", "I wouldn't call it positive.", "Nothing positive."]),
    ],
    "date": [
        ("March 5, 2024 or March 6, 2024", "2024-03-05"),
        ("May 3, 2024", "2024-03-05"),
        ("March 5", "2024-03-05"),
    ],
    "json": [('{"a": 1} or {"a": 2}', '{"a": 2}'), ('{"a": 2, "b": 1}', '{"a": 2}'), ('{"a": "2"}', '{"a": 2}')],
    "text": [
        ("Answer:\n- apple\n- pear", "apple"),
        *(
            (reply, "Paris")
            for reply in ["It is not Paris.", "Paris or Lyon", "Paris Hilton", "It is Lyon, not Paris."]
        ),
        *(
            (reply, "Paris")
            for reply in ["**Paris** or **Lyon**", "Lyon is the capital. Paris is larger.", "Paris, Lyon"]
        ),
        ("New York", "York"),
        ("Paris\nLyon\nNice", "Paris"),
        ("Answer: C", "C++"),
    ],
}
CASES = [
    (kind, *case, right) for right, cases in enumerate([WRONG, RIGHT]) for kind, some in cases.items() for case in some
]


@pytest.mark.parametrize(("kind", "reply", "target", "right"), CASES)
def test_a_reply_is_read_as_a_careful_person_would(kind, reply, target, right):
    assert score(kind, reply, target, OPTIONS if kind == "choice" else "?") == right


WRAPPINGS = st.sampled_from(
    [
        *(
            "{}",
            "{}.",
            " {}\n",
            "**{}**",
            "`{}`",
            "Answer: {}",
            "**Answer:** {}",
            "**Final answer: {}**",
            "ANSWER:\n{}",
        ),
        *("The answer is {}.", "The correct answer is: {}", "<answer>\n{}\n</answer>", "\\boxed{{{}}}", "Result: {}"),
        *("Let me think.\n\nSo it is {}.", "<think>Answer: 3?</think>{}", "```\n{}\n```", "Respuesta: {}", "It's {}!"),
        *("{}\n\nLet me know if you need more.", "Answer: {}\n\nExplanation: it follows from line 2.", "## Answer\n{}"),
        *("Answer: Bern\nFinal answer: {}", "I believe the answer is **{}**, because it fits.", "Answer: {}\r\n"),
    ]
)
DATES, WORDS = (
    st.dates(datetime.date(1900, 1, 1), datetime.date(2100, 1, 1)),
    ["Paris", "Ada Lovelace", "iron", "Zürich"],
)
VALUES = {  # each a target, and a way to say it
    "number": st.builds(
        lambda number, form: (str(number), form.format(number)),
        st.integers(-(10**7), 10**7) | st.decimals(-1000, 1000, places=2),
        st.sampled_from(["{}", "{:,}", "{} km", "{:.2f}", "x = {}"]),
    ),
    "label": st.builds(
        lambda label, case: (label, case(label)), st.sampled_from(LABELS), st.sampled_from([str, str.upper, str.title])
    ),
    "choice": st.builds(
        lambda letter, form: (letter, form.format(letter)),
        st.sampled_from("ABCD"),
        st.sampled_from(["{}", "({})", "option {}"]),
    ),
    "date": st.builds(
        lambda day, form: (str(day), day.strftime(form)),
        DATES,
        st.sampled_from(["%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%A, %d %B %Y"]),
    ),
    "json": st.builds(
        lambda value, indent: (json.dumps(value), json.dumps(value, indent=indent, sort_keys=True)),
        st.dictionaries(
            st.sampled_from("xyz"),
            st.integers() | st.sampled_from(WORDS) | st.lists(st.booleans(), max_size=2),
            min_size=1,
        ),
        st.sampled_from([None, 2]),
    ),
    "text": st.builds(lambda name, case: (name, case(name)), st.sampled_from(WORDS), st.sampled_from([str, str.lower])),
}


@pytest.mark.parametrize("kind", VALUES)
@settings(deadline=None, max_examples=80)
@given(data=st.data(), wrapping=WRAPPINGS)
def test_a_right_answer_scores_1_in_any_wrapping_and_a_wrong_one_0(kind, data, wrapping):
    (target, right), (other, wrong) = data.draw(VALUES[kind]), data.draw(VALUES[kind])
    assume(json.loads(target) != json.loads(other) if kind in ("number", "json") else target != other)
    assert [score(kind, wrapping.format(said), target, OPTIONS) for said in (right, wrong)] == [1, 0]


@settings(deadline=None, max_examples=60)
@given(st.permutations(WORDS), WRAPPINGS)
def test_any_accepted_answer_is_right(words, wrapping):
    grader, (example,) = grader_for([{"question": "Which?", "answer": words[:2]}])
    assert grader.grade([(example, wrapping.format(word)) for word in words]) == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("row", "item"),
    [
        ({"input": "Sort: pear, fig", "target": ["fig", "pear"]}, "fig"),
        ({"input": "The first primes?", "target": [2, 3]}, "2"),
        ({"text": "A late, broken vase", "labels": ["delay", "damage"]}, "delay"),
    ],
)
def test_a_list_that_is_the_answer_must_be_given_whole(row, item):
    grader, (example,) = grader_for([row])
    assert grader.grade([(example, example.target), (example, item)]) == [1, 0]


@pytest.mark.parametrize(
    ("targets", "kind"),
    [
        (["47 km", "3 km"], "number"),
        (["47 km", "3 miles"], "text"),
        (["25/12/2024", "01/02/2024"], "day-first date"),
        (["true", "false", "true", "false"], "label"),
        (["A long reply that goes on and on, as a letter to a customer might well do."], None),
    ],
)
def test_the_targets_choose_the_kind(targets, kind):
    assert kind_of(targets) == kind


def test_a_rating_may_name_its_scale():
    grader, examples = grader_for([{"input": f"review {n}", "target": n} for n in range(1, 6)])
    replies = ["4/5", "I give it 4 out of 5 stars.", "Rating: 4", "5/5"]
    assert grader.grade([(examples[3], reply) for reply in replies]) == [1, 1, 1, 0]


SIGNS = [
    "Answer:",
    "the answer is ",
    "\\boxed{",
    "**",
    " or ",
    "not ",
    "1e999",
    "9" * 50,
    "1/0",
    "\ud800",
    "\0",
    "Wait, ",
]
SIGNS += ["March 5, 2024", "99/99/99", "spam", "A) ", " is ", "one ", *'{}()"\\\n ,.:1-%']


@settings(deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(SIGNS) | st.text(max_size=3), max_size=20).map("".join))
def test_any_reply_can_be_read_as_any_kind(reply):
    for name in ("text", "number", "label", "choice", "date", "json"):
        kind = Kind(name, ("spam", "ham"))
        assert (kind.ballot(reply, reply) is None) == (read_answer(kind, reply, reply) is None)


def lines_of(path):
    return [json.loads(line) for line in read_bytes(path).splitlines()]


def test_the_default_agrees_with_recorded_verdicts(shared_data):
    items, replies = (lines_of(shared_data / "cruxeval" / f"{name}.jsonl.gz") for name in ("items", "responses"))
    grader, examples = grader_for(items)
    by_id = {item["id"]: example for item, example in zip(items, examples, strict=True)}
    scores = grader.grade([(by_id[row["id"]], row["text"]) for row in replies])
    assert sum(ours == row["correct"] for ours, row in zip(scores, replies, strict=True)) >= 0.98 * len(replies)


def test_published_solutions_score_on_their_own_rows_alone(shared_data):
    rows = lines_of(shared_data / "questions" / "gsm8k.jsonl")
    grader, examples = grader_for(rows)
    replies = [re.sub(r"<<.*?>>|\n####.*", "", row["answer"]) for row in rows]
    assert sum(grader.grade(list(zip(examples, replies, strict=True)))) >= 0.97 * len(rows)
    others = [(examples[at - shift], reply) for at, reply in enumerate(replies) for shift in range(1, 6)]
    assert sum(grader.grade(others)) < 0.02 * len(others)
