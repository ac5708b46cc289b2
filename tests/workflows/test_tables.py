"""Examples, pairs and inputs, as people save them."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from moflow_nb.models.errors import MoflowError, read_bytes
from moflow_nb.workflows.examples import Example, read_inputs, read_pairs, read_task, split

PAIRS = [("6 × 7?", "42"), ('Say "café", twice; or\nnot', "café"), (" Agent {x}? ", "007"), ("Sodium?", "NA")]
CLEAN = [Example(*pair) for pair in PAIRS]
FRAME = pd.DataFrame(PAIRS, columns=["input", "target"])
CSV = FRAME.to_csv(index=False, lineterminator="\n")
RECORDS = FRAME.to_dict("records")


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


TEXT_FILES = {
    "clean.csv": CSV,
    "bom.csv": "\ufeff" + CSV,
    "windows.CSV": CSV.replace("\n", "\r\n"),
    "semicolons.csv": FRAME.to_csv(index=False, sep=";"),
    "hinted.csv": "sep=;\n" + FRAME.to_csv(index=False, sep=";"),
    "tabs.tsv": FRAME.to_csv(index=False, sep="\t"),
    "indexed.csv": FRAME.to_csv(),
    "blank_rows.csv": "\n" + CSV.replace("42\n", "42\n\n,\n") + ",\n\n",
    "title.csv": "My questions, March\n\n" + CSV,
    "headers.csv": CSV.replace("input,target", " Input , TARGET"),
    "question.csv": CSV.replace("input,target", "Question,Expected Answer"),
    "prompt.csv": CSV.replace("input,target", "prompt,response"),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "list.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 1, "data": RECORDS}),
    "columns.json": FRAME.to_json(),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "float.json": json.dumps(RECORDS).replace('"42"', "42.0"),
    "lines.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "table.parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("name", TEXT_FILES)
def test_every_form_gives_the_clean_examples(name, saved):
    assert read_task(saved(name, TEXT_FILES[name])).examples == CLEAN


@pytest.mark.parametrize("source", [FRAME, RECORDS, CLEAN, FRAME.rename(columns={"input": "Question"})])
def test_tables_in_memory(source):
    assert read_task(source).examples == CLEAN


def test_excel_cells_read_as_they_show(tmp_path):
    book = Workbook()
    for row in [["Quiz"], [], [None, "Question", "Answer"], *([None, "q", value] for value in (42.0, 7, 0.5, "NA"))]:
        book.active.append(row)
    book.active["C5"].number_format, book.active["C6"].number_format = "000", "0%"
    book.create_sheet("Notes").append(["nothing here"])
    book.save(tmp_path / "quiz.xlsx")
    assert [example.target for example in read_task(tmp_path / "quiz.xlsx").examples] == ["42", "007", "50%", "NA"]


BAD_FILES = {
    "latin.csv": ("input,target\ncafé,1\n".encode("cp1252"), "line 2: this is not UTF-8"),
    "no_target.csv": ("input,notes\na,b\n", "row 2: there is no 'target' column"),
    "empty_cell.csv": ("input,target\na,1\nb,\n", "row 3: 'target' is empty"),
    "unquoted.csv": ("input,target\na,1\nb, c,2\n", "row 3: more cells than headers"),
    "open_quote.csv": ('input,target\na,1\n"b,2\nc,3\n', "row 3: a quote is not closed"),
    "comma.csv": ("input;target\na;1,5\n", "row 2: .* decimal comma"),
    "two_inputs.csv": ("question,problem,answer\na,b,c\n", "row 2: either 'question' or 'problem'"),
    "options.csv": ("question,options,answer\nSky?,red|blue,blue\nSun?,red|gold,gold\n", "'options' part of the input"),
    "twice.csv": ("input,target,Target\na,1,2\n", "row 2: two columns are named 'target'"),
    "header_only.csv": ("input,target\n", "no rows"),
    "empty.jsonl": ("", "no rows"),
    "broken.jsonl": ('{"input": "a", "target": 1}\n{"input": \'b\'}\n', "line 2: not valid JSON"),
    "deep.json": ("[" * 100_000, "nested too deeply"),
    "damaged.xlsx": ("input,target", "not a sound .xlsx"),
    "damaged.parquet": ("input,target", "not a sound .parquet"),
    "rows.pkl": ("", "give a .csv"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_a_bad_file_is_refused_by_name_row_and_cause(name, saved):
    content, cause = BAD_FILES[name]
    with pytest.raises(MoflowError, match=f"{name}.*{cause}"):
        read_task(saved(name, content))


def test_limits_on_size(saved, monkeypatch):
    with pytest.raises(MoflowError, match="limit of 1,000 bytes"):
        read_bytes(saved("small.csv.gz", gzip.compress(b"a" * 100_000)), 1000)
    monkeypatch.setattr("moflow_nb.workflows.tables.MAX_FILE_BYTES", 10)
    with pytest.raises(MoflowError, match="limit of 10 bytes"):
        read_task(saved("table.parquet", FRAME.to_parquet()))
    monkeypatch.setattr("moflow_nb.workflows.tables.MAX_ROWS", 3)
    with pytest.raises(MoflowError, match="limit of 3 rows"):
        read_task(RECORDS)


def test_paraphrases_come_from_a_list_or_from_columns():
    rows = [{"input": "a", "target": 1, "paraphrases": '["b", "c"]'}, {"input": "a", "target": 1, "Paraphrase 1": "b"}]
    assert [example.paraphrases for example in read_task(rows).examples] == [("b", "c"), ("b",)]


def test_pairs_prefer_the_output_and_may_hold_files():
    (plain,) = read_pairs([{"prompt": "a", "response": "b", "answer": "c"}])
    (files,) = read_pairs([{"input": "a", "output": {"main.py": "x = 1"}}])
    assert plain == Example("a", "b") and "main.py" in files.target and "x = 1" in files.target


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("in.txt", "a, b\r\n\r\nc\r\nc"),
        ("in.json", '["a, b", "c", "c"]'),
        ("bare.csv", "input\na, b\nc\nc"),
        ("in.csv", 'Question\n"a, b"\nc\nc\n'),
        ("in.jsonl", '{"input": "a, b"}\n{"input": "c", "target": 1}\n"c"'),
    ],
)
def test_inputs_keep_their_order_and_duplicates(name, content, saved):
    assert [each.input for each in read_inputs(saved(name, content)).examples] == ["a, b", "c", "c"]


@given(st.lists(st.sampled_from(["a", "A ", "b", "c", "d"]), max_size=30), st.floats(0.01, 0.99), st.integers(0, 9))
def test_equal_inputs_never_straddle_the_split(texts, holdout, seed):
    examples = [Example(text, str(place)) for place, text in enumerate([*texts, "x", "y"])]
    searched, held = split(examples, holdout, np.random.default_rng(seed))
    assert searched and held and sorted([*searched, *held], key=examples.index) == examples
    assert not {each.input.lower().strip() for each in searched} & {each.input.lower().strip() for each in held}
