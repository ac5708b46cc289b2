from dataclasses import replace

import numpy as np
import pytest

from moflow_nb.evaluation.objectives import OBJECTIVES
from moflow_nb.jobs.edits import (
    OPERATORS,
    RECIPES,
    WORDINGS,
    Chooser,
    Draft,
    PaperSpace,
    Space,
    escalate_on_tests,
    idle_part,
    in_role,
    merged,
    name_of,
    read_roles,
)
from moflow_nb.models.calls import function_model
from moflow_nb.models.errors import MoflowError
from moflow_nb.results.flow import Flow
from moflow_nb.workflows.control import last_stage
from moflow_nb.workflows.examples import Example
from moflow_nb.workflows.workflow import Step, Workflow, from_plain, to_plain

A, B = Step("a"), Step("b")
KINDS = {
    "sum": Example("What is 17% of 240?"),
    "code": Example("Write f.", visible_tests=("assert f(1) == 2",), tests="assert f(2) == 3"),
    "code with no visible test": Example("Write f.", tests="assert f(2) == 3"),
    "choice": Example("Which is a fish?\n\nA) cod\nB) cow"),
    "passages": Example("A long story. " * 200 + "Question: who?"),
}


def space_for(example, operators=OPERATORS):
    models = {name: function_model(lambda messages: "", name=name) for name in "abc"}
    return PaperSpace(models, read_roles(None), [OBJECTIVES["accuracy"]], example, operators=operators)


def walk(space, walks=60):
    rng = np.random.default_rng(0)
    chooser = Chooser(lambda: chooser.choose(space.singles).steps[0], rng)
    for _ in range(walks):
        draft = space.start
        while edit := next(space.edits(draft, chooser), None):
            draft = chooser.choose(space.outcomes(draft, space.reworded(draft, edit))).state
            yield edit.name, draft.workflow


def test_every_operator_is_used_on_some_kind_of_task_and_makes_sound_workflows():
    used = set()
    for example in KINDS.values():
        for name, workflow in walk(space_for(example)):
            used.add(name)
            assert not idle_part(workflow) and merged(workflow) == workflow
            assert from_plain(to_plain(workflow)) == workflow
            assert workflow.most_calls <= Space.most_calls
            assert example.visible_tests or "tests fail" not in str(workflow)
    assert used == {"ask"} | {name_of(operator).replace("_", " ") for operator in OPERATORS}


@pytest.mark.parametrize(
    ("kind", "special"),
    [
        ("sum", {"test", "program", "program_by_steps"}),
        ("code", {"test_code", "repair", "localise_fault", "escalate_on_tests"}),
        ("code with no visible test", {"test_code"}),
        ("choice", {"test", "eliminate_choices"}),
        ("passages", {"test", "select_evidence", "check_grounding"}),
    ],
)
def test_operators_are_offered_only_where_they_apply(kind, special):
    everywhere = {name_of(each) for each in space_for(Example("Hello")).operators} - {"test"}
    assert {name_of(each) for each in space_for(KINDS[kind]).operators} - everywhere == special


@pytest.mark.parametrize(
    "steps",
    [
        (A, replace(B, when="disagree", sees="task")),
        (A, replace(B, vote=True)),
        (replace(A, samples=2), in_role("reviewer", "b")),
        (A, replace(B, sees="task")),
        (A, B, replace(B, when="otherwise")),
        (in_role("planner", "a"),),
        (in_role("planner", "a", samples=3), B),
        (in_role("planner", "a"), B, replace(A, when="disagree", sees="task")),
    ],
    ids=lambda steps: str(Workflow(steps)),
)
def test_idle_workflows_are_refused(steps):
    assert space_for(KINDS["sum"]).built(steps) is None


def test_merging_keeps_the_calls():
    retry = replace(B, when="tests fail", sees="task")
    long = Workflow((A, replace(A, vote=True), replace(B, vote=True), replace(retry, repeat=2), retry))
    assert str(merged(long)) == "a ×2 + b → if tests fail: b, up to 3 times"
    assert last_stage(merged(long)) == last_stage(long)


def test_a_new_role_has_an_outcome_for_each_wording():
    space, draft = space_for(KINDS["sum"], [RECIPES["decompose"]]), Draft(Workflow((A,)), 1)
    edit = space.reworded(draft, next(space.edits(draft, Chooser(lambda: B, np.random.default_rng(0)))))
    assert tuple(result.steps[0].role for result in edit.results) == WORDINGS["planner"]
    assert [outcome.probability for outcome in space.outcomes(draft, edit)] == [1 / 3] * 3


def test_a_model_can_join_a_test_cascade_at_any_place():
    chooser, steps = Chooser(lambda: Step("c"), np.random.default_rng(0)), (A, replace(B, when="tests fail"))
    orders = {"".join(step.model for step in escalate_on_tests(steps, chooser)) for _ in range(40)}
    assert orders == {"cab", "acb", "abc"}


def test_an_operator_that_returns_no_steps_is_named():
    def forgetful(steps, chooser):
        pass

    with pytest.raises(MoflowError, match="forgetful should return steps"):
        list(walk(space_for(KINDS["sum"], [forgetful])))


def test_the_program_operator_runs_the_program():
    def model(messages):
        return messages[-1]["content"].split()[-1] if "printed" in messages[-1]["content"] else "```\nprint(6 * 7)\n```"

    steps = RECIPES["program"]((Step("model"),), Chooser(lambda: Step("model"), None))
    assert Flow(Workflow(steps), [model])("Six times seven?").answer == "42"


def test_a_repair_loop_stops_when_the_tests_pass():
    def model(messages):
        got = messages[-1]["content"].rpartition("got ")[2]
        return f"```python\ndef f():\n    return {int(got) + 1 if got.isdigit() else 0}\n```"

    first, repair = RECIPES["repair"]((Step("model"),), Chooser(lambda: Step("model"), None))
    run = Flow(Workflow((first, replace(repair, repeat=5))), [model])("Write f.", ["assert f() == 2"])
    assert len(run.calls) == 3 and "return 2" in run.output
