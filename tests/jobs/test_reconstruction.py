import json
import random
import re
import time
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from chat_server import SERVER_ERROR, ChatServer, Fault, last_message
from simulated import short_searches  # noqa: F401

from benchmarks.name_the_model import OtherRuns
from benchmarks.planted import Planted, word
from moflow_nb import reconstruct
from moflow_nb.algorithms.hull_backups import optimistic
from moflow_nb.algorithms.red_black_colouring import progressive_widening
from moflow_nb.evaluation.recorded import read_recording
from moflow_nb.jobs.chains import EditedChains
from moflow_nb.jobs.edits import Chooser, Draft
from moflow_nb.jobs.reconstruction import LIBRARIES, read_library
from moflow_nb.models.calls import Price, Reply, Request, function_model
from moflow_nb.models.errors import MoflowError
from moflow_nb.models.store import Store
from moflow_nb.results.flow import Flow
from moflow_nb.workflows.workflow import Step, Workflow

pytestmark = pytest.mark.usefixtures("short_searches")
NAMES = ["a", "b", "c", "d"]


def marked(name, prompt):
    """Each model adds words of its own to the previous reply, and ignores its role."""
    task, _, previous = prompt.partition("\n\nPrevious reply:\n")
    return " ".join([*previous.split(), *(word(name, task, n, n % 2 and previous) for n in range(4))])


def pairs_from(chain, count=12):
    pairs = []
    for task in (f"task {n}" for n in range(count)):
        output = ""
        for name in chain:
            output = marked(name, task + (f"\n\nPrevious reply:\n{output}" if output else ""))
        pairs.append({"input": task, "output": output})
    return pairs


def models(reply=marked, names=NAMES, price=lambda name: 1):
    return [
        function_model(
            lambda chat, name=name: reply(name, chat[-1]["content"]), name=name, price=Price(price(name), price(name))
        )
        for name in names
    ]


@pytest.fixture
def find(tmp_path):
    def find(pairs, models, budget=0.1, run="run", **options):
        return reconstruct(pairs, models, budget, run=tmp_path / run, progress=False, **options)

    return find


@pytest.mark.parametrize("decoy", [False, True])
def test_a_planted_chain_is_recovered_and_explained(find, decoy):
    box = Planted(seed=50, length=2, decoy=decoy)
    found = find(box.pairs(16), box.simulators, 0.2, primitives=box.library)
    details = found.summary["details"]
    assert set(found.pick(fidelity=1).workflow.steps) == set(box.truth.steps)
    assert list(found.front[0]["objectives"]) == ["fidelity", "cost"]
    assert details["floor"] < 0.1 < details["best_single"] < details["fidelity"] == 1
    assert all(step["lost_without"] > 0.05 and step["told_apart"] for step in details["steps"])
    assert found.spent < 0.1


def test_roles_that_do_nothing_are_left_out_and_the_cheaper_twin_wins(find):
    twins = models(lambda name, prompt: marked(name[0], prompt), ["a", "b-expensive", "b", "c"], len)
    found = find(pairs_from("cb"), twins)
    assert found.front[0]["label"] == "c → b"
    assert "b-expensive" in found.summary["details"]["steps"][1]["alike"]


def test_a_model_that_is_useless_alone_is_found_and_no_chain_keeps_an_idle_role(find):
    found = find(pairs_from("dac", 20), models(names="abcdef"), 0.03)
    assert found.front[0]["label"] == "d → a → c"
    assert not any("role" in step for entry in found.front + found.baselines for step in entry["workflow"]["steps"])


def test_a_lucky_longer_chain_does_not_displace_the_single_call(find):
    def noisy(name, prompt):
        draw, task = random.Random(name + prompt), prompt.partition("\n")[0]
        return " ".join(word(name, task, n) if draw.random() < 0.7 else word(draw.random()) for n in range(8))

    pairs = [{"input": f"t{n}", "output": " ".join(word("c", f"t{n}", at) for at in range(8))} for n in range(30)]
    found = find(pairs, models(noisy), 10)
    assert found.front[0]["label"] == "c"
    assert found.spent < 0.2  # of $10, with the rewrites that it tries


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_the_least_budget_is_named_is_enough_and_is_kept(find, preset):
    with pytest.raises(MoflowError, match="needs at least") as error:
        find(pairs_from("ab"), models(), 1e-6, preset=preset)
    least = float(re.search(r"at least \$([\d.]+)", str(error.value))[1])
    found = find(pairs_from("ab"), models(), least, preset=preset)
    assert found.front and 0 < found.spent <= least


def test_the_order_of_replies_changes_nothing(find):
    def slow(name, prompt):
        time.sleep(random.random() / 500)
        return marked(name, prompt)

    one = find(pairs_from("dab"), models(), 0.012, run="one", parallel=1)
    many = find(pairs_from("dab"), models(slow), 0.012, run="many", parallel=16)
    assert (one.front, one.spent) == (many.front, many.spent)


def test_an_interrupted_run_resumes_and_pays_for_nothing_twice(find):
    asked = []

    def interrupting(name, prompt):
        asked.append((name, prompt))
        if len(asked) == 25:
            raise KeyboardInterrupt
        return marked(name, prompt)

    options = {"parallel": 1, "primitives": []}
    assert not find(pairs_from("ba"), models(interrupting), **options).summary["finished"]
    resumed = find(pairs_from("ba"), models(interrupting), **options)
    assert len(asked) == len(set(asked)) + 1
    assert resumed.front == find(pairs_from("ba"), models(), run="whole", **options).front


def test_a_slightly_raised_budget_goes_on_from_the_earlier_front(find):
    first = find(pairs_from("dab"), models(), 0.012, primitives=[])
    again = find(pairs_from("dab"), models(), 0.0121, primitives=[])
    assert len(first.front[0]["workflow"]["steps"]) > 1
    assert again.front[0]["held_out"]["fidelity"] >= first.front[0]["held_out"]["fidelity"]
    assert again.spent <= 0.0121


def test_a_server_that_refuses_to_propose_and_has_an_outage_is_searched_all_the_same(find):
    def reply(body):
        return marked(body["model"], last_message(body)) if last_message(body)[:4] == "task" else Fault(400, "Unknown.")

    with ChatServer(reply, faults=[None, SERVER_ERROR]) as server:
        found = find(pairs_from("ba", 6), ["a", "b"], 1, api_base=server.url, prices=server.prices("a", "b"))
    assert found.front[0]["label"] == "b → a"
    assert found.spent == pytest.approx(server.billed)


def test_a_rewritten_role_finds_what_the_library_lacks(find):
    def model(chat):
        if "fenced block" in chat[-1]["content"]:
            return "Here:\n```\nTalk like a pirate.\n```"
        return "arr matey" if "pirate" in chat[0]["content"] else "hello friend"

    pairs = [{"input": f"greet {n}", "output": "arr matey"} for n in range(6)]
    (step,) = find(pairs, [function_model(model, price=Price(1, 1))])[0].workflow.steps
    assert step.role == "Talk like a pirate."


@pytest.mark.parametrize("hidden", list(permutations(["draft", "polish", "riddle"])), ids=" ".join)
def test_a_step_that_is_not_among_the_primitives_is_recovered_in_its_place(find, hidden):
    def model(chat):
        task, _, previous = (asked := chat[-1]["content"]).partition("\n\nPrevious reply:\n")
        if "fenced block" in asked:  # it names the one marker that only the right answers hold
            lacking = [
                each for each in hidden if f"{each}0" in asked and f"{each}0" not in re.sub("Right answer.*", "", asked)
            ]
            return f"```\n{lacking[0] if lacking else 'Try harder.'}\n```"
        role = chat[0]["content"] if chat[0]["content"] in hidden else "plain"
        own = [f"{role}0", *(word(role, task, n, n > 3 and previous) for n in range(5))]
        return " ".join([*previous.split(), *own])

    models = [function_model(model, price=Price(1, 1))]
    box = Flow(Workflow(tuple(Step("model", role=role) for role in hidden)), models)
    pairs = [{"input": run.input, "output": run.output} for run in box.map([f"task {n}" for n in range(20)])]
    found = find(pairs, models, 0.5, primitives=["draft", "polish", "summarise"], max_length=4)
    assert tuple(step.role for step in found[0].workflow.steps) == hidden


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_chain_with_a_failed_step_scores_nothing(find, preset):
    def reply(name, prompt):
        if name == "a":
            return Reply("", 0, 0, failure="too long")
        return "right" if "Previous" in prompt and prompt.endswith("\n") else "wrong"

    pairs = [{"input": str(n), "output": "right"} for n in range(8)]
    found = find(pairs, models(reply, ["a", "b"]), primitives=[], max_length=2, preset=preset)
    assert found.summary["details"]["fidelity"] == 0


def test_the_rules_change_which_chains_are_tried(find):
    def gloomy(node, children, preference):
        return optimistic(node, children, preference) - 0.2 * len(children)

    box, tried = Planted(seed=51, length=4), []
    rules = [{}, {"backup": gloomy}, {"selection": "czt"}, {"colouring": progressive_widening()}]
    for place, rule in enumerate(rules):
        found = find(box.pairs(8), box.simulators, 0.008, run=str(place), primitives=box.library, **rule)
        tried.append(frozenset(node.label for node in found.trace.nodes))
    assert len(set(tried)) == len(rules)


def test_the_paper_preset_runs_twenty_rollouts_and_stops_each_above_the_threshold(find):
    pairs = [{"input": str(n), "output": "one two three four five six"} for n in range(4)]
    found = find(pairs, models(lambda *_: "one two three four five"), preset="paper", holdout=0, propose=False)
    assert len(found.trace) == 21
    with Store(found.folder, write=False) as store:
        assert store.last_call() == 20
    assert all(len(entry["workflow"]["steps"]) == 1 for entry in found.front)


def test_repeated_inputs_give_a_ceiling_and_style_alone_is_called_out(find):
    pairs = [{"input": str(n), "output": f"dear sir {end} regards"} for n in range(6) for end in ("kind", "best")]
    found = find(pairs, models(lambda *_: "dear sir regards", ["a"]), max_length=1)
    assert found.summary["details"]["ceiling"] == pytest.approx(0.75)
    assert any("hardly above the floor" in note for note in found.notes)


def test_one_pair_of_files_free_models_and_a_similarity_of_ones_own(find):
    pairs = [{"input": "write", "output": {"main.py": "print(1)"}}]
    free = models(lambda name, _: name, price=lambda _: 0)
    found = find(pairs, free, holdout=0, similarity=lambda ours, theirs: float(ours == "c" and "main.py" in theirs))
    assert found.front[0]["label"] == "c"
    json.dumps(found.summary, allow_nan=False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_length": 0}, "maximum length"),
        ({"preset": "fast"}, "preset"),
        ({"primitives": "cooking"}, "neither a file"),
        ({"primitives": {"x": {"model": "z"}}}, "not among the models"),
        ({"similarity": "bleu"}, "similarity"),
        ({"backup": "best"}, "unknown rule"),
    ],
)
def test_a_wrong_call_is_refused_before_any_model_is_asked(find, options, cause):
    with pytest.raises(ValueError, match=cause):
        find(pairs_from("a"), models(lambda *_: pytest.fail("a model was asked")), **options)


@pytest.mark.parametrize("name", LIBRARIES)
def test_each_library_holds_distinct_named_roles(name):
    roles = read_library(name)
    assert len(set(roles)) == len(roles) >= 8
    assert all(role.name and role.role and role == replace(role, temperature=0) for role in roles)


def test_edits_reach_each_kind_of_neighbour_within_the_length():
    def neighbours(max_length):
        problem, chooser = EditedChains([*map(Step, "abc")], max_length), Chooser(None, np.random.default_rng(0))
        draft = Draft(Workflow((Step("a"), Step("b"))))
        results = (edit.results[0] for _ in range(20) for edit in problem.options(draft, [], chooser))
        return {"".join(step.model for step in each.steps) for each in results}

    assert {"b", "a", "ba", "cb", "cab", "acb", "abc"} <= neighbours(3)
    assert max(map(len, neighbours(2))) == 2


def test_a_real_model_is_named_from_its_other_runs(find, shared_data):
    recording = read_recording(shared_data / "humaneval")
    (hidden,) = (model for model in recording.models if model.name == "gpt-3.5-turbo-1106")
    texts = [example.input for example in recording.examples[:40]]
    pairs = [{"input": text, "output": hidden(Request(hidden.name, (("user", text),))).text} for text in texts]
    found = find(pairs, list(map(OtherRuns, recording.models)), 0.5)
    assert [step.model for step in found[0].workflow.steps] == [hidden.name]  # a role may lead by luck
    assert find(pairs, recording.models, 0.5, run="as recorded").front[0]["label"] == hidden.name
