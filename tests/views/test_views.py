"""What the views draw, checked without a browser."""

import base64
import json
import re
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from checkout import ROOT

from moflow_nb.algorithms.hull_backups import expected, optimistic
from moflow_nb.algorithms.momdp import Outcome
from moflow_nb.algorithms.pareto import pareto_set
from moflow_nb.algorithms.planning import plan
from moflow_nb.algorithms.problems import TableProblem, random_momdp, treasure_hunt
from moflow_nb.algorithms.red_black_colouring import progressive_widening, red_black
from moflow_nb.algorithms.selection import czt
from moflow_nb.algorithms.trace import PHASES, Trace
from moflow_nb.algorithms.tree import Tree
from moflow_nb.evaluation.entries import new_entry
from moflow_nb.evaluation.objectives import MOST_MERIT, merit
from moflow_nb.models.errors import MoflowError
from moflow_nb.results.lookup import Front
from moflow_nb.views.backup_view import backup_view, candidates
from moflow_nb.views.colouring_view import beta_of, colouring_view, recoloured
from moflow_nb.views.explorer import explore
from moflow_nb.views.front_explorer import front_explorer, save_new, winners
from moflow_nb.views.front_plot import as_html, as_text, plot_front
from moflow_nb.views.inspector import Units, inspector, return_of, sentence
from moflow_nb.views.stepper import parting, side_by_side, stepper
from moflow_nb.views.tree_picture import TreePicture
from moflow_nb.views.zooming_view import zooming_view
from moflow_nb.workflows.workflow import Step, Workflow, read_workflow

NASTY = "<i>'\"&\x00$\\x{$漢"
NAMES = ["accuracy", "cost", "latency", "robustness", "consistency", "brevity"]


def summary_of(names, count=6, model="model"):
    rng, front = np.random.default_rng(0), []
    for number in range(count):
        figures = dict(zip(names, rng.uniform(0.1, 0.9, len(names)), strict=True))
        entry = new_entry(Workflow((Step(f"{model}{number}", role=model),)), figures, 200)
        if number % 2:
            entry["held_out"], entry["held_out_examples"] = figures, dict.fromkeys(names, 30)
            entry["intervals"] = {name: [0.9 * value, 1.1 * value] for name, value in figures.items()}
        front.append(entry)
    return {"front": front, "baselines": [], "spent": 1.0, "budget": 2.0, "finished": True, "notes": [f"A {model}."]}


def places_in(shapes):
    return dict(reversed(re.findall(r"data-node='(\d+)'[^>]*translate\(([^)]*)\)", shapes)))


def pictures_of(tabs):
    for index in range(len(tabs.titles)):
        tabs.selected_index = index
        yield tabs.view().picture


@pytest.fixture(scope="module")
def large():
    return plan(random_momdp(0, depth=8, width=200, actions=3), backup="optimistic", iterations=150).trace


def test_nodes_keep_their_places_and_folds_count_the_rest(large):
    tree = TreePicture(large)
    for at in [0, 1, 7, 60, 150]:
        frame = large.frame(at)._replace(path=[])
        shapes = tree.draw(frame, at)
        drawn = places_in(shapes)
        assert all(place == "{}, {}".format(*tree.places[int(node)]) for node, place in drawn.items())
        folded = sum(int(count.replace(",", "")) for count in re.findall(r" \+([\d,]+)</text>", shapes))
        assert len(drawn) + folded == frame.size
    assert len(drawn) < 200 < folded
    assert len(set(drawn.values())) == len(drawn)


def test_the_end_of_the_path_is_drawn_even_when_it_is_folded(large):
    tree = TreePicture(large)
    for at in range(1, len(large), 10):
        assert str(large[at]["path"][-1]) in places_in(tree.draw(large.frame(at), at))


def test_each_phase_shows_only_what_has_happened():
    trace = plan(treasure_hunt()).trace
    view = stepper(trace, at=1, phase="select")
    assert list(places_in(view.picture.shapes)) == ["0"]
    view.set(phase="expand")
    assert len(places_in(view.picture.shapes)) > 1
    view.set(phase="evaluate")
    assert "front, 0 points" in view.picture.shapes
    view.set(phase="back up")
    assert "front, 1 point" in view.picture.shapes
    assert "gained 1 point and lost 0" in view.picture.above


def test_a_path_is_worth_its_rewards():
    trace = plan(treasure_hunt()).trace
    worth = {trace.nodes[trace[at]["path"][-1]].label: return_of(trace, at).tolist() for at in range(1, len(trace))}
    assert worth["home"] == [0, 10]
    assert worth["coins"] == [3, 4]


def test_the_inspector_gives_every_term_of_the_chosen_child(large):
    choice = large.choice(0)
    row = next(row for row in inspector(large, 0, len(large) - 1).split("<tr>") if "chosen" in row)
    assert f"#{choice.chosen} " in row
    assert all(f"{terms[choice.children.index(choice.chosen)]:.3f}" in row for terms in choice.terms.values())
    assert "does not exist yet" in inspector(large, len(large.nodes) - 1, 1)


def test_revisions_and_merits_are_shown_as_what_they_are():
    table = {"start": {"ask": [Outcome(1, "small", (0, 0))]}}
    problem = TableProblem(("accuracy", "cost"), ((0, 0), (MOST_MERIT, MOST_MERIT)), table)
    tree = Tree(problem, rng=np.random.default_rng(0), evaluate=lambda *_: (0.5, merit("cost", 0.002)))
    tree.iterate()
    tree.revise({"small": (0.75, merit("cost", 0.004))})
    assert "accuracy 50.0%, cost $0.002" in sentence(tree.trace, 1, "evaluate")
    view = stepper(Trace.from_json(json.loads(json.dumps(tree.trace.to_json()))), phase="evaluate")
    assert "changed 1 estimate" in view.picture.above
    assert "$0.003" in view.picture.shapes
    view.set(phase="back up")
    assert "$0.004" in view.picture.below


def test_a_toy_problem_named_like_a_search_keeps_its_own_units():
    problem = TableProblem(("accuracy", "cost"), ((0, -5), (1, 0)), {"start": {"go": [Outcome(1, "end", (1, -2))]}})
    assert Units(plan(problem).trace).words([1, -2]) == "accuracy 1, cost -2"


def test_two_searches_open_where_they_part():
    first, second = (plan(random_momdp(1), backup=rule, iterations=30).trace for rule in ["expected", "scalar"])
    at, fork, _ = parting(first, second)
    assert all(first[step]["path"] == second[step]["path"] for step in range(1, at))
    assert first[at]["path"] != second[at]["path"]
    assert fork in first[at]["path"]
    assert fork in second[at]["path"]
    assert side_by_side(first, second).controls["at"].value == at
    assert "agree" in parting(first, first)[2]


def test_searches_of_different_lengths_can_be_stepped_to_the_end():
    view = side_by_side(*(plan(random_momdp(1, depth=4), iterations=count).trace for count in [2, 9]))
    view.set(at=9, node=view.controls["node"].max)
    assert "Iteration 2" in view.picture.above
    assert "Iteration 9" in view.picture.above


@pytest.mark.parametrize("rule", [expected, optimistic])
def test_the_backup_view_keeps_what_the_rule_keeps(rule):
    trace = plan(random_momdp(2, outcomes=3), iterations=60).trace
    for node in filter(trace.edges, range(len(trace.nodes))):
        inputs = trace.backup_inputs(node)
        if max(len(child.points) for child in inputs[1]) <= 5:
            kept = pareto_set(candidates(*inputs, average=rule is expected))
            np.testing.assert_allclose(kept, rule(*inputs, np.array([0.5, 0.5])))


def test_the_backup_view_adds_a_panel_for_another_rule():
    view = backup_view(plan(treasure_hunt(), backup="scalar").trace)
    assert "scalar: this search" in view.picture.shapes
    view.set(at=0)
    assert "no children" in view.picture.above


@pytest.mark.parametrize("beta", [0.5, 0.8])
def test_the_slider_at_the_searchs_own_beta_gives_its_own_colours(beta):
    problem = random_momdp(3, depth=5, width=40, actions=3, outcomes=1)
    trace = plan(problem, colouring=red_black(beta, max_children=3, max_depth=5), iterations=20).trace
    assert beta_of(trace) == beta
    census = {node: trace.colours()[node] for node, *_ in trace[-1]["census"]}
    assert [each.red for each in recoloured(census, beta).values()] == [bool(row[1]) for row in trace[-1]["census"]]


def test_a_fixed_threshold_has_no_beta():
    assert beta_of(plan(random_momdp(3), colouring=progressive_widening(3), iterations=8).trace) is None


@pytest.mark.parametrize("objectives", [1, 3])
def test_every_tab_draws_for_any_number_of_objectives(objectives):
    problem, selection = random_momdp(0, depth=4, objectives=objectives), partial(czt, exploration=0.3)
    tabs = explore(plan(problem, selection=selection, colouring=red_black(max_children=2), iterations=15).trace)
    assert tabs.titles == ("Steps", "Backups", "Colouring", "Zooming")
    for picture in pictures_of(tabs):
        assert len(ElementTree.fromstring(picture.svg()))
        tabs.view().set(at=0)
        assert tabs.view().picture != picture


def test_a_search_that_has_not_begun_can_be_shown():
    trace = Tree(treasure_hunt(), rng=np.random.default_rng(0)).trace
    assert [bool(picture.above) for picture in pictures_of(explore(trace, summary_of([], count=0)))] == [True, True]


@pytest.mark.filterwarnings("error")
def test_labels_stay_text_in_every_view():
    moves = {f"{NASTY}{n}": [Outcome(0.5, f"{NASTY}{k}", (n, k)) for k in range(2)] for n in range(2)}
    table = {NASTY: moves} | {f"{NASTY}{k}": {n: [Outcome(1, n, (n, 1))] for n in range(3)} for k in range(2)}
    problem = TableProblem((NASTY, NASTY + "2"), ((0, 0), (3, 3)), table, start=NASTY)
    trace = plan(problem, selection="czt", colouring=red_black(max_children=3), iterations=12).trace
    summary = summary_of(["accuracy", NASTY], model=NASTY)
    pictures = [*pictures_of(explore(trace, summary)), side_by_side(trace, trace).picture]
    assert len(pictures) == 6
    for picture in pictures:
        assert "<i>" not in picture.html(picture.svg())
        assert "$\\x{$" in "".join(ElementTree.fromstring(picture.svg()).itertext())
    assert not any("<i>" in stepper(trace, 3, phase).picture.above for phase in PHASES)
    assert "<i>" not in as_html(summary_of(["accuracy", NASTY[:-1]], model=NASTY))
    assert "\x00" not in as_text(summary)


@pytest.mark.parametrize("confidence", [0.5, 0.9])
@pytest.mark.parametrize("count", [1, 2, 3, 6])
def test_the_explorer_picks_what_lookup_picks(count, confidence):
    summary = summary_of(NAMES[:count])
    view, front = front_explorer(summary), Front(summary["front"])
    assert "A model." in view.picture.below
    weights = np.random.default_rng(count).uniform(0.1, 1, count).round(2)
    floor = sorted(front.values["accuracy"])[1]
    view.set(limit0=floor, confidence=confidence, **{f"weight{n}": weight for n, weight in enumerate(weights)})
    best = front.best(dict(zip(NAMES, weights, strict=False)), {"accuracy": floor}, None, confidence)
    assert f"Workflow {best + 1} of" in view.picture.above
    assert len(plot_front(summary).axes) == max(count - 1, 1)


def test_the_map_agrees_with_lookup():
    front = Front(summary_of(NAMES[:4], count=12)["front"])
    grid, best = winners(front, front.allowed(None, {"cost": 0.7}), np.array([1, 1, 0.3, 0.1]), other=1)
    assert len(set(best)) > 1
    for (x, y), winner in list(zip(grid, best, strict=True))[::97]:
        rest = max(1 - x - y, 0)
        weights = {"accuracy": x, "cost": y, "latency": 0.75 * rest, "robustness": 0.25 * rest}
        assert front.best(weights, at_most={"cost": 0.7}) == winner


def test_impossible_settings_are_explained_and_cannot_be_saved():
    summary = summary_of(NAMES[:2])
    summary["front"][0]["objectives"] = {"accuracy": 1.0, "cost": 1.0}
    view, front = front_explorer(summary), Front(summary["front"])
    save = view.children[-2].children[-2]
    view.set(limit0=front.values["accuracy"].max(), limit1=front.values["cost"].min())
    assert "The nearest is" in view.picture.above
    assert save.disabled
    view.set(limit0=-1, confidence=0.5)
    assert not save.disabled
    view.set(weight0=0, weight1=0)
    assert "at least one weight" in view.picture.above


def test_saving_never_overwrites(tmp_path):
    first, second, *_ = summary_of(NAMES[:2])["front"]
    assert save_new(first, str(tmp_path / "flow.yaml")).startswith("Saved")
    for name in [tmp_path / "flow.yaml", tmp_path, tmp_path / "absent/flow.yaml", "", "a\x00b"]:
        assert save_new(second, str(name)).startswith("Not saved")
    assert read_workflow(tmp_path / "flow.yaml").steps[0].model == "model0"


def test_an_empty_front_shows_the_spend():
    summary = summary_of([], count=0)
    assert "Spent $1 of $2" in as_html(summary)
    assert "Spent $1 of $2" in as_text(summary)
    with pytest.raises(MoflowError, match="no front yet"):
        plot_front(summary)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (colouring_view, "coloured no nodes"),
        (zooming_view, "kept no balls"),
        (partial(stepper, at=99), "no step 99"),
        (partial(stepper, phase="grow"), "no phase"),
        (partial(backup_view, node=99), "no node 99"),
        (lambda trace: side_by_side(trace, plan(random_momdp(0), iterations=1).trace), "different objectives"),
    ],
)
def test_a_view_that_does_not_apply_says_why(make, message):
    with pytest.raises(ValueError, match=message):
        make(plan(treasure_hunt()).trace)


def test_without_a_kernel_a_view_is_its_picture():
    view = stepper(plan(treasure_hunt()).trace)
    bundle = view._repr_mimebundle_()
    assert not any("widget" in kind for kind in bundle)
    assert base64.b64decode(re.search("base64,([^']*)", bundle["text/html"])[1]).decode() == view.picture.svg()


def test_no_notebook_stores_a_dead_widget():
    notebooks = [path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]
    dead = [path.name for path in notebooks if '"application/vnd.jupyter.widget-' in path.read_text("utf-8")]
    assert not dead, "store their outputs again with `nbdev-test --save`"
