"""What the views draw, checked without a browser."""

import base64
import html
import json
import re
import zlib
from functools import partial
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from checkout import ROOT

from moflow_nb.algorithms.hull_backups import expected, optimistic
from moflow_nb.algorithms.momdp import Outcome
from moflow_nb.algorithms.pareto import pareto_set, same_set
from moflow_nb.algorithms.planning import plan
from moflow_nb.algorithms.problems import TableProblem, random_momdp, treasure_hunt
from moflow_nb.algorithms.red_black_colouring import progressive_widening, red_black
from moflow_nb.algorithms.selection import czt
from moflow_nb.algorithms.trace import Trace
from moflow_nb.algorithms.tree import Tree
from moflow_nb.evaluation.entries import new_entry
from moflow_nb.evaluation.objectives import MOST_UTILITY, utility
from moflow_nb.models.errors import MoflowError
from moflow_nb.results.flow import Flow
from moflow_nb.results.lookup import Front
from moflow_nb.views.explorer import (
    backup_view,
    candidates,
    colouring_view,
    explore,
    front_explorer,
    recoloured,
    save_pick,
    winners,
    zooming_view,
)
from moflow_nb.views.pages import as_html, as_text, plot_front
from moflow_nb.views.stepper import (
    PHASES,
    TreePicture,
    Units,
    children_table,
    earned,
    inspector,
    made_of,
    parting,
    sentence,
    side_by_side,
    stepper,
    why,
)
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
        shapes = tree.draw(at, [])
        drawn = places_in(shapes)
        assert all(place == "{} {}".format(*tree.places[int(node)]) for node, place in drawn.items())
        folded = sum(int(count.replace(",", "")) for count in re.findall(r" \+([\d,]+)</tspan>", shapes))
        assert len(drawn) + folded == sum(node.born <= at for node in large.nodes)
    assert len(drawn) < 200 < folded
    assert len(set(drawn.values())) == len(drawn)


def test_any_node_of_a_large_tree_can_be_drawn_and_left_by_its_parent_or_a_child(large):
    view = stepper(large)
    for node in range(1, len(large.nodes), 97):
        view.set(node=node)
        assert str(node) in places_in(view.picture.shapes)
        links = set(map(int, re.findall(r"data-node='(\d+)'", view.picture.below)))
        assert links >= {large.nodes[node].parent, *(edge.child for edge in large.edges(node))}


def test_a_fold_opens_to_show_every_child(large):
    view = stepper(large)
    for top in map(int, re.findall(r"data-top='(\d+)'", view.picture.shapes)[:5]):
        view.set(top=top, node=top)
        children = {str(number) for number, node in enumerate(large.nodes) if node.parent == top}
        assert children <= places_in(view.picture.shapes).keys()


def search_of(problem, iterations, **options):
    tree = Tree(problem, rng=np.random.default_rng(0), **options)
    for _ in range(iterations):
        tree.iterate()
    return tree


SEARCHES = {
    "treasure hunt": lambda: plan(treasure_hunt()).trace,
    "fruit tree": lambda: plan("fruit-tree-v0").trace,
    "a grid": lambda: plan("deep-sea-treasure-concave-v0", iterations=25).trace,
    "ties": lambda: plan(random_momdp(0, actions=3), selection="pareto-ucb", iterations=30).trace,
    "zooming": lambda: search_of(random_momdp(1, depth=2), 30, selection="czt", noisy=True).trace,
    "colours": lambda: plan(random_momdp(2, actions=4), colouring=red_black(max_children=3), iterations=30).trace,
}


def rows_of(table):
    rows = [re.findall(r"<t[dh][^>]*>(.*?)</t[dh]>", row) for row in table.split("<tr")[1:]]
    return [dict(zip(rows[0], map(html.unescape, row), strict=True)) for row in rows[1:]]


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize("name", SEARCHES)
def test_the_caption_the_mark_and_the_trace_agree_and_the_terms_add_up(name):
    trace = SEARCHES[name]()
    for at in range(1, len(trace)):
        path, choices = trace[at]["path"], {choice[0]: choice for choice in trace[at].get("choices", ())}
        assert sentence(trace, at, "select").startswith(f"#0 takes #{path[1]} ")
        for node, child in list(pairwise(path))[::2]:
            rows = {int(row["child"].split()[0][1:]): row for row in rows_of(children_table(trace, node, at, at))}
            assert rows.keys() == {edge.child for edge in trace.edges(node, at)}
            assert [each for each, row in rows.items() if row[""] == "← chosen"] == [child]
            assert why(trace, node, at)[1].startswith(f"#{node} takes #{child} ")
            _, _, scored, terms = choices.get(node, (0, 0, [], {}))
            for each, row in rows.items():
                if each in scored:
                    shown = [float(row[term]) for term in terms]
                    assert shown == pytest.approx([values[scored.index(each)] for values in terms.values()], abs=6e-4)
                    assert sum(shown) == pytest.approx(float(row["sum"]), abs=3e-3)
                    assert float(row["sum"]) <= float(rows[child]["sum"])
                    if "value" in terms:
                        scaled = np.array(row["scaled"].strip("()").split(", "), float)
                        assert scaled @ trace[at]["preference"] == pytest.approx(float(row["value"]), abs=2e-3)
                else:
                    assert row[""] not in ("", "not scored")
        for node in set(range(0, len(trace.nodes), 7)) - set(path):
            assert "← chosen" not in inspector(trace, node, at)


def test_an_exhausted_child_is_named_as_the_cause():
    trace = plan(treasure_hunt()).trace
    assert "its only child left" in sentence(trace, 4, "select")
    assert "“rest” is exhausted" in sentence(trace, 4, "select")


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
    paths = [event["path"] for event in trace.to_json(1)]
    worth = {trace.nodes[path[-1]].label: earned(trace, path).tolist() for path in paths}
    assert worth["home"] == [0, 10]
    assert worth["coins"] == [3, 4]


def test_the_dive_can_be_checked_by_hand():
    trace = plan(treasure_hunt()).trace
    dive = [node.label for node in trace.nodes].index("dive")
    assert all(part in inspector(trace, dive, 4) for part in ["(6, 2) = ", "0.5 × (10, 4)", "0.5 × (2, 0)"])


def test_a_node_is_not_shown_before_it_exists(large):
    assert "does not exist yet" in inspector(large, len(large.nodes) - 1, 1)


def test_revisions_and_utilities_are_shown_as_what_they_are():
    table = {"start": {"ask": [Outcome(1, "small", (0, 0))]}}
    problem = TableProblem(("accuracy", "cost"), ((0, 0), (MOST_UTILITY, MOST_UTILITY)), table)
    tree = Tree(problem, rng=np.random.default_rng(0), evaluate=lambda *_: (0.5, utility("cost", 0.002)))
    tree.iterate()
    tree.revise({"small": (0.75, utility("cost", 0.004))})
    assert "(50.0%, $2/1k)" in sentence(tree.trace, 1, "evaluate")
    view = stepper(Trace(json.loads(json.dumps(tree.trace.to_json()))), phase="evaluate")
    assert "changed 1 estimate" in view.picture.above
    assert "$2" in view.picture.shapes and "cost per 1,000 runs" in view.picture.shapes
    view.set(phase="back up")
    assert "$4/1k" in view.picture.below


def test_a_toy_problem_named_like_a_search_keeps_its_own_units():
    problem = TableProblem(("accuracy", "cost"), ((0, -5), (1, 0)), {"start": {"go": [Outcome(1, "end", (1, -2))]}})
    assert Units(plan(problem).trace).point(np.array([1, -2])) == "(1, -2)"


def test_two_searches_open_where_their_sets_first_differ():
    problem = random_momdp(0, depth=3, width=12, actions=4)
    first, second = (plan(problem, backup=rule, iterations=30).trace for rule in ["expected", "optimistic"])
    at, node, how = parting(first, second)
    assert "sets first differ" in how and not same_set(first.points(node, at), second.points(node, at))
    assert all(first[step]["path"] == second[step]["path"] for step in range(1, at + 1))
    known = [number for number, each in enumerate(first.nodes) if each.born < at]
    assert all(same_set(first.points(each, at - 1), second.points(each, at - 1)) for each in known)
    assert side_by_side(first, second).controls["at"].value == at
    assert "agree" in parting(first, first)[2]


def test_two_selection_rules_open_where_their_paths_part():
    first, second = (plan(random_momdp(1), selection=rule, iterations=30).trace for rule in ["ucb", "pareto-ucb"])
    at, fork, how = parting(first, second)
    assert "paths first differ" in how and why(first, fork, at)[0] != why(second, fork, at)[0]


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
            kept = pareto_set(candidates(*inputs, rule.__name__))
            np.testing.assert_allclose(kept, rule(*inputs, np.array([0.5, 0.5])))


@pytest.mark.parametrize(
    ("problem", "backup"),
    [(random_momdp(0), partial(expected, cap=4)), (random_momdp(4, depth=5), expected), (random_momdp(1), "scalar")],
)
def test_the_backup_view_shows_the_set_that_the_search_holds(problem, backup):
    found = plan(problem, backup=backup)
    view = backup_view(found.trace)
    for chance in found.tree.root.children:
        shapes = backup_view(found.trace, chance.number).picture.shapes
        assert re.search(r"This search, \w+: (\d+) kept", shapes)[1] == str(len(chance.points))
        hints = {int(n): hint for n, hint in re.findall(r"data-point='(\d+)'><title>(.*?)<", shapes)}
        ordered = sorted(chance.points.tolist())
        assert hints and all(hint == Units(found.trace).point(ordered[n]) for n, hint in hints.items())
    view.set(at=0)
    assert "no children" in view.picture.above


def test_a_sum_is_linked_to_parts_that_make_it():
    trace = plan(random_momdp(2, outcomes=3)).trace
    for point in trace.points(1):
        parts, equation = made_of(trace, 1, -1, point)
        assert len(parts) == 3 and equation.count("×") == 3
        assert np.dot([child.probability for child in trace.backup_inputs(1)[1]], parts) == pytest.approx(point)


@pytest.mark.parametrize("beta", [0.5, 0.8])
def test_the_slider_at_the_searchs_own_beta_gives_its_own_colours(beta):
    problem = random_momdp(3, depth=5, width=40, actions=3, outcomes=1)
    trace = plan(problem, colouring=red_black(beta, max_children=3, max_depth=5), iterations=20).trace
    census = {node: trace.colours()[node] for node, *_ in trace[-1]["census"]}
    assert [each.red for each in recoloured(census, beta).values()] == [bool(row[1]) for row in trace[-1]["census"]]


def test_the_colouring_opens_where_beta_matters_and_a_fixed_threshold_has_no_beta():
    problem = random_momdp(3, depth=5, width=40, actions=3, outcomes=1)
    view = colouring_view(plan(problem, colouring=red_black(max_children=3), iterations=20).trace)
    assert len({view.draw(**view.settings | {"beta": beta}).above.split(":")[1][:8] for beta in (0, 0.9, 1)}) == 3
    fixed = colouring_view(plan(problem, colouring=progressive_widening(3), iterations=8).trace)
    assert len(fixed.controls["beta"].options) == 1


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
        assert "<i>" not in picture.html()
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
    view.set(limit0=str(floor), confidence=confidence, **{f"weight{n}": weight for n, weight in enumerate(weights)})
    best = front.best(dict(zip(NAMES, weights, strict=False)), {"accuracy": floor}, None, confidence)
    assert f"Workflow {best}<" in view.picture.above
    assert len(plot_front(summary).axes) == max(count - 1, 1)


def test_the_map_agrees_with_lookup():
    front = Front(summary_of(NAMES[:4], count=12)["front"])
    grid, best = winners(front, front.allowed(None, {"cost": 0.7}), np.array([1, 1, 0.3, 0.1]), other=1)
    assert len(set(best)) > 1
    for (x, y), winner in list(zip(grid, best, strict=True))[::97]:
        rest = max(1 - x - y, 0)
        weights = {"accuracy": x, "cost": y, "latency": 0.75 * rest, "robustness": 0.25 * rest}
        assert front.best(weights, at_most={"cost": 0.7}) == winner


def test_impossible_settings_are_explained_and_cannot_be_saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    summary = summary_of(NAMES[:2])
    summary["front"][0]["objectives"] = {"accuracy": 1.0, "cost": 1.0}
    view, front = front_explorer(summary), Front(summary["front"])

    def saves():
        view.children[-2].children[-2].click()
        return (tmp_path / "flow.yaml").exists()

    view.set(limit0=str(front.values["accuracy"].max()), limit1=str(front.values["cost"].min()))
    assert "The nearest is" in view.picture.above
    assert not saves()
    for typed in ["high", "-1", "nan"]:
        view.set(limit0=typed, limit1="")
        assert "must be a number of 0 or more" in view.picture.above and not saves()
    view.set(limit0="", confidence=0.5)
    assert saves()
    view.set(weight0=0, weight1=0)
    assert "at least one weight" in view.picture.above


def test_the_explorer_saves_as_a_flow_does(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    first, second = (Flow(Workflow((Step(f"model{n}"),))) for n in range(2))
    assert all(save_pick(flow, "~/new/flow.yaml").startswith("Saved") for flow in (first, second))
    assert save_pick(None, "~/new/flow.yaml").startswith("Not saved")
    for name in [tmp_path, "", "a\x00b"]:
        assert save_pick(first, str(name)).startswith("Not saved")
    assert read_workflow(tmp_path / "new/flow.yaml").steps[0].model == "model1"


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
        (lambda trace: stepper(plan(treasure_hunt())), r"not a Plan: give it the search's `\.trace`"),
        (lambda trace: side_by_side(trace, plan(treasure_hunt())), "not a Plan"),
        (lambda trace: explore(plan(treasure_hunt())), "not a Plan"),
        (lambda trace: side_by_side(trace, plan(random_momdp(0), iterations=1).trace), "different objectives"),
    ],
)
def test_a_view_that_does_not_apply_says_why(make, message):
    with pytest.raises(ValueError, match=message):
        make(plan(treasure_hunt()).trace)


def test_a_stored_view_holds_its_picture_and_every_frame():
    view = stepper(plan(treasure_hunt()).trace)
    stored = view.stored()
    assert base64.b64decode(re.search('base64,([^"]*)', stored)[1]).decode() == view.picture.svg()
    frames = json.loads(zlib.decompress(base64.b64decode(re.search('data-frames="([^"]*)', stored)[1])))
    assert view.picture.html() in frames
    assert all(any(f"Iteration {at}, {phase}" in each for each in frames) for at in range(1, 5) for phase in PHASES)


def test_no_notebook_stores_a_dead_widget():
    notebooks = [path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts]
    dead = [path.name for path in notebooks if '"application/vnd.jupyter.widget-' in path.read_text("utf-8")]
    assert not dead, "store their outputs again with `nbdev-test --save`"


def test_the_sites_sidebar_lists_every_page_of_the_manual():
    listed = re.findall(r"- manual/(\S+)", (ROOT / "nbs/_quarto.yml").read_text("utf-8"))
    assert sorted(listed) == sorted(path.name for path in (ROOT / "nbs/manual").glob("*.ipynb"))
