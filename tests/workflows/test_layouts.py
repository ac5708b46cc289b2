"""Which columns make the input and the target, and chat logs."""

import json

import pandas as pd
import pytest

from moflow_nb.models.errors import MoflowError
from moflow_nb.workflows.examples import read_inputs, read_pairs, read_task


def inputs_in(*source, **options):
    return [example.input for example in read_inputs(*source, **options).examples]


def table(header, *lines):
    return [dict(zip(header.split(","), line, strict=True)) for line in lines]


@pytest.mark.parametrize(
    "header",
    [
        "context,question,answer",
        "subject,text,label",
        "prompt,text,label",
        "premise,hypothesis,label",
        "Passage,input,target",
        "instruction,context,response",
        "title,body,category",
    ],
)
def test_both_text_columns_reach_the_model(header):
    rows = table(header, ("The kite is green.", "Which colour?", "one"), ("The shop shuts.", "When is it?", "two"))
    examples = read_task(rows).examples
    for example, (first, second, target) in zip(examples, map(dict.values, rows), strict=True):
        assert first in example.input and second in example.input and target not in example.input
        assert example.target == target
    assert inputs_in(rows) == [example.input for example in examples]


def test_a_finished_prompt_with_the_answer_in_it_is_not_shown():
    task = read_task(table("instruction,input,output,text", ("Translate.", "chat", "cat", "Translate. chat ### cat")))
    assert task.examples[0].input == "Translate.\n\nchat" and "text" in task.notes[0]


def test_a_column_of_unknown_use_stops_the_reading_and_one_about_the_row_is_noted():
    rows = table("id,product,question,answer", (1, "pen", "Is it wet?", "no"), (2, "tap", "Is it wet?", "yes"))
    with pytest.raises(MoflowError, match=r"'product' part of the input.*'id', 'product', 'question', 'answer'"):
        read_task(rows)
    task = read_task(rows, uses_rows=True)
    assert "id, product" in task.notes[0] and "Equal inputs have different targets" in task.notes[1]
    assert task.examples[0].row == {"id": 1, "product": "pen", "question": "Is it wet?"}


def test_pairs_and_inputs_name_the_short_columns_that_they_leave_out():
    rows, notes = table("input,language,output", ("Greet.", "French", "Salut"), ("Greet.", "Dutch", "Hoi")), []
    assert read_pairs(rows, notes=notes)[0].input == "Greet." and "language" in notes[0]
    assert inputs_in(rows) == ["Greet."] * 2 and list(read_inputs(rows).notes) == notes


def test_the_user_names_the_columns(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "Tickets\n\nMail Subject;Mail Body;Queue\nLate;Where is it?;post\n;Hi;desk\n"
    )
    task = read_task(path, input='{Mail Subject}: {mail_body} {"a": 1} {{x}}', target="Queue")
    assert [(each.input, each.target) for each in task.examples] == [
        ('Late: Where is it? {"a": 1} {x}', "post"),
        (': Hi {"a": 1} {x}', "desk"),
    ]
    assert read_pairs(path, "Mail Body", "queue")[1].target == "desk" and inputs_in(path, "mail body")[1] == "Hi"
    for columns, cause in [
        ({"input": "{Mail Body} {Queue}", "target": "Queue"}, "'queue' is the target"),
        ({"input": "{bdy}", "target": "Queue"}, "'bdy' is not a column. There are mail_subject, mail_body, queue"),
        ({"input": "Mail Body", "target": "team"}, "no 'team' column"),
        ({"input": ["Mail Body"]}, "take a column's name"),
    ]:
        with pytest.raises(MoflowError, match=cause):
            read_task(path, **columns)


def test_a_category_is_the_target_and_a_split_flag_holds_no_tests():
    assert read_task(table("text,category", ("It is late", "late_parcel"))).examples[0].target == "late_parcel"
    task = read_task(table("text,label,test", ("A fine day", "happy", "0"), ("I lost it", "sad", "1")))
    assert (task.grader, task.examples[1].target, task.examples[1].tests) == ("text", "sad", "")


def test_options_keep_one_letter():
    row = {"question": "3 × 4?", "options": ["A)12", "B) 13", "(C) 14"], "correct": "A"}
    example = read_task([row], seed=3).examples[0]
    assert f"\n{example.target}) 12" in example.input and example.input.count(")") == 3


TURNS = [("system", "You name colours."), ("user", "Snow?"), ("assistant", "White."), ("user", "Coal?")]
ASKED = [{"role": role, "content": text} for role, text in TURNS]
REPLY = {"role": "assistant", "content": "Black."}
SHARED = {"system": "system", "user": "human", "assistant": "gpt"}
CHATS = [
    {"messages": [*ASKED, REPLY]},
    {"messages": json.dumps([*ASKED, REPLY])},
    {"input": ASKED, "ideal": "Black."},
    {"prompt": ASKED, "completion": [REPLY]},
    {"conversations": [{"from": SHARED[each["role"]], "value": each["content"]} for each in [*ASKED, REPLY]]},
    {"request": {"model": "m", "messages": ASKED}, "response": {"choices": [{"message": REPLY}]}},
    {
        "system": TURNS[0][1],
        "messages": [each | {"content": [{"type": "text", "text": each["content"]}]} for each in [*ASKED[1:], REPLY]],
    },
]


@pytest.mark.parametrize("chat", CHATS)
def test_a_chat_keeps_its_system_message_and_earlier_turns(chat):
    task, transcript = read_task([chat]), "User: Snow?\n\nAssistant: White.\n\nUser: Coal?"
    assert (task.system, task.examples[0].input, task.examples[0].target) == (TURNS[0][1], transcript, "Black.")
    assert "Black" not in str(task.examples[0].row)
    (pair,) = read_pairs([chat])
    assert (pair.input, pair.target) == (f"You name colours.\n\n{transcript}", "Black.")
    assert inputs_in([chat], told=task.system) == [transcript]


def test_system_messages_that_differ_stay_with_their_rows():
    rows = [{"input": [{"role": "system", "content": text}, ASKED[1]], "ideal": "a"} for text in ("French.", "Dutch.")]
    task = read_task(rows)
    assert not task.system and [each.input for each in task.examples] == ["French.\n\nSnow?", "Dutch.\n\nSnow?"]


def test_a_picture_in_a_chat_is_refused():
    with pytest.raises(MoflowError, match="row 1: a message holds something other than text"):
        read_task([{"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": "x"}]}, REPLY]}])


def test_assertions_and_a_missing_header_are_refused(tmp_path):
    with pytest.raises(MoflowError, match=r"row 2: .* an assertion, not an answer"):
        read_task(table("question,__expected", ("Bees make?", "honey"), ("A yellow fruit?", "icontains:lemon")))
    (tmp_path / "bare.csv").write_text("Which is a mammal?,Otter,Newt,A\nWhich is a fish?,Wren,Carp,B\n")
    with pytest.raises(MoflowError, match="the header is missing"):
        read_task(tmp_path / "bare.csv")


def test_a_spreadsheets_total_is_no_example_and_its_decimal_comma_is_refused(tmp_path):
    def read(*lines):
        pd.DataFrame(table("question,answer", *lines)).to_excel(tmp_path / "sums.xlsx", index=False)
        return read_task(tmp_path / "sums.xlsx")

    assert [each.target for each in read(("Twice 3?", 6), ("Twice 4?", 8), ("Total", 14)).examples] == ["6", "8"]
    assert len(read(("Part", "Teil"), ("Total", "Gesamt")).examples) == 2
    with pytest.raises(MoflowError, match="row 2: '3,5' may have a decimal comma"):
        read(("Half of 7?", "3,5"), ("Twice 4?", 8))


@pytest.mark.parametrize(("names", "target"), [("input,options,target", None), ("question,options,key", "key")])
def test_options_reach_the_model_whatever_the_columns_are_called(names, target):
    task = read_task(table(names, ("The sky?", ["tan", "blue", "pink"], "B")), target=target)
    assert task.grader == "choice" and f"{task.examples[0].target}) blue" in task.examples[0].input


def test_examples_read_back_as_they_are():
    task = read_task(table("id,context,question,answer", (7, "Bees work.", "They make?", ["honey", "wax"])))
    (again,) = read_task(task.examples).examples
    assert [again] == task.examples and again.row["id"] == 7 and again.accepted == ("honey", "wax")


def test_a_chat_may_be_a_bare_list():
    assert read_pairs([[*ASKED, REPLY]]) == read_pairs(CHATS[:1])
