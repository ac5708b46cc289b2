"""Workflow files: what is written reads back, and whatever else is refused in one message."""

import pickle
from contextlib import suppress
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moflow_nb.models.errors import MoflowError
from moflow_nb.workflows.checks import parse_yaml
from moflow_nb.workflows.workflow import Pattern, Sees, Step, Tool, When, Worked, Workflow, from_plain, to_yaml


def parsed(text):
    return from_plain(parse_yaml(text, "flow.yaml"), "flow.yaml")


def one_of(kind):
    return st.sampled_from(get_args(kind))


TEXT = st.text(max_size=12) | st.lists(st.sampled_from([*" \n\r\t:#-'\"{\x85\u2028\ufeff", "no", "1.0"])).map("".join)
ASKING = {
    "model": st.sampled_from(["m", "1.10", "ollama/qwen3:4b"]),
    "role": TEXT,
    "pattern": one_of(Pattern),
    "tools": st.lists(one_of(Tool), max_size=2).map(tuple),
    "examples": st.lists(st.builds(Worked, TEXT, TEXT), max_size=2).map(tuple),
    "temperature": st.floats(0, 2),
    "samples": st.integers(1, 3),
}
LATER = st.builds(Step, **ASKING, vote=st.just(True)) | st.builds(
    Step, **ASKING, sees=one_of(Sees), when=one_of(When), repeat=st.integers(1, 3)
)
STEPS = st.tuples(st.builds(Step, **ASKING), st.lists(LATER, max_size=3)).map(lambda steps: (steps[0], *steps[1]))
WORKFLOWS = st.builds(Workflow, STEPS, TEXT)


@settings(deadline=None)
@given(WORKFLOWS)
def test_a_saved_workflow_reads_back_the_same(workflow):
    assert parsed(to_yaml(workflow)) == workflow


PIECES = [
    *"[]{}:,-?&*|>\n\t\"'",
    "  ",
    "&a ",
    "*a",
    "<<: ",
    "!!set ",
    "!!binary ",
    ".nan",
    ".inf",
    "1e999",
    "null",
    "true",
]
PIECES += ["steps: ", "- model: m\n", "  samples: ", "  tools: ", "  examples: ", "format: ", "2027-13-45", "1"]


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join), st.integers(0, 60))
def test_any_edit_gives_a_workflow_or_one_clear_error(edit, place):
    text = "format: 1\nsteps:\n- model: m\n  samples: 2\n- model: n\n  vote: true\n"
    with suppress(MoflowError):
        workflow = parsed(text[:place] + edit + text[place:])
        assert parsed(to_yaml(workflow)) == workflow and hash(workflow) and str(workflow)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a workflow"),
        ("step: []", "unknown key 'step'"),
        ("steps: []", "at least one step"),
        ("steps: [{model: m}, {modle: m}]", "steps, item 2: unknown key 'modle'"),
        ("steps: [{model: m, pattern: think}]", "pattern: should be"),
        ("steps: [{model: m, samples: 0}]", "1 or more"),
        ("steps: [{model: m, samples: 1000000000000}]", "limit is 200"),
        ("steps: [{model: m, temperature: .nan}]", "from 0 to 2"),
        ("steps: [{model: m, when: disagree}]", "first step"),
        ("steps:\n- model: m\n  model: n", "line 3: the key 'model' appears twice"),
        ("format: 2\nsteps: [{model: m}]", "has format 2"),
        pytest.param("steps: " + "[" * 200 + "]" * 200, "nested more than", id="deep"),
        ("steps: &a [*a]", "nested more than"),
    ],
)
def test_a_slip_is_named(text, cause):
    with pytest.raises(MoflowError, match=f"flow.yaml.*{cause}"):
        parsed(text)


def test_reading_a_workflow_executes_nothing(tmp_path):
    with pytest.raises(MoflowError):
        parsed(f"steps: !!python/object/apply:os.mkdir ['{tmp_path / 'made'}']")
    assert not (tmp_path / "made").exists()


def test_a_remembered_hash_does_not_travel_to_another_process():
    hash(workflow := Workflow((Step("m"),)))
    assert "_hash" in vars(workflow) and "_hash" not in vars(pickle.loads(pickle.dumps(workflow)))
