"""The widgets in real JupyterLab, in Chromium."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT
from playwright.sync_api import expect

import moflow_nb as mf
from benchmarks.browser import CHROMIUM, NOTEBOOK, jupyter_lab
from moflow_nb.evaluation.entries import new_entry
from moflow_nb.models.store import Store
from moflow_nb.workflows.workflow import Step, Workflow, read_workflow

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH"),
    pytest.mark.xdist_group("one JupyterLab"),
]
expect.set_options(timeout=60_000)

IMPORTS = """
from functools import partial
from moflow_nb.algorithms.momdp import Outcome
from moflow_nb.algorithms.planning import plan
from moflow_nb.algorithms.problems import TableProblem, random_momdp, treasure_hunt
from moflow_nb.algorithms.red_black_colouring import red_black
from moflow_nb.algorithms.selection import czt
from moflow_nb.evaluation.entries import new_entry
from moflow_nb.views.explorer import explore
from moflow_nb.views.stepper import stepper
from moflow_nb.workflows.workflow import Step, Workflow
"""
TABS = """
figures = {"large": (0.9, 0.01, 4), "$a$ <b>&": (0.8, 0.001, 2), "small": (0.5, 0.0001, 1)}
names = ["accuracy", "cost", "latency"]
front = [new_entry(Workflow((Step(model),)), dict(zip(names, each)), 20) for model, each in figures.items()]
summary = {"front": front, "baselines": [], "spent": 1, "budget": 2, "finished": True, "notes": ["$1 or $2"]}
rules = {"selection": partial(czt, exploration=0.3), "colouring": red_black(max_children=3), "backup": "optimistic"}
explore(plan(random_momdp(0, depth=4, width=9, actions=3, objectives=3), iterations=30, **rules).trace, summary)
"""
SLOW_SEARCH = """
import time
import moflow_nb as mf
from moflow_nb.models.calls import Price, function_model

def model(name, reach, price):
    def reply(messages):
        time.sleep(0.2)
        number = int("".join(filter(str.isdigit, messages[-1]["content"].split("Repeat")[-1][:6])) or 0)
        return str(number if number % 10 < reach else -1)
    return function_model(reply, name=name, price=Price(price, price), max_tokens=16)

models = [model("weak", 5, 0.1), model("fair", 7, 0.5), model("strong", 9, 2)]
rows = [{"input": f"Repeat {number}", "target": str(number)} for number in range(1000)]
result = mf.search(rows, models, 5.0, objectives=["accuracy", "cost"], grader="exact", run="interrupted")
result
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with jupyter_lab(tmp_path_factory.mktemp("lab")) as lab:
        yield lab


@pytest.fixture
def lab(server):
    yield server
    assert not server.errors()


def canvas(view):
    return view.locator("> .widget-html")


def slide(view, control, *keys):
    """Type a value into a slider's readout, or press keys on its handle."""
    if re.fullmatch(r"[\d.]+", keys[0]):
        view.locator(f".moflow-{control} .widget-readout").fill(keys[0])
        view.page.keyboard.press("Enter")
    else:
        for key in keys:
            view.locator(f".moflow-{control} .noUi-handle").press(key)


def press(view, label):
    view.get_by_role("button", name=label, exact=True).click()


def lesson(name):
    (path,) = (ROOT / "nbs").glob(f"0_course/[0-9][0-9]_{name}.ipynb")
    return path


@pytest.mark.parametrize("name", ["hull_backups", "red_black_colouring", "reconstruction"])
def test_a_core_lesson_runs_and_its_widgets_answer(lab, name):
    views = lab.run(copy_of=lesson(name))
    assert not lab.errors()
    live = [output for output in lab.outputs() if "widget-view" in " ".join(output.get("data", ()))]
    assert live
    expect(views).to_have_count(len(live))
    expect(lab.page.locator(".moflow-stored:visible")).to_have_count(0)
    for view in views.all():
        before = canvas(view).text_content()
        if view.locator(".moflow-at").count():
            slide(view, "at", "0")
            expect(canvas(view)).to_contain_text(re.compile("only its root|no children|No node has|0 balls"))
        else:
            slide(view, "weight0", "0")
        expect(canvas(view)).not_to_have_text(before)


def step_through(stored):
    """The stored stepper of the treasure hunt, which opens at its end."""
    expect(stored).to_contain_text("Iteration 4, back up")
    press(stored, "‹ step")
    expect(stored).to_contain_text("Iteration 3, back up")
    press(stored, "phase ›")
    expect(stored).to_contain_text("Iteration 4, select")
    expect(stored).to_contain_text("“rest” is exhausted")
    stored.locator("tr[data-node='1']").click()
    expect(stored).to_contain_text("A chance node at depth 0")


def test_a_lesson_that_is_run_saved_restarted_and_reloaded_still_steps(lab):
    expect(canvas(lab.run(copy_of=lesson("momdp")))).to_contain_text("Iteration 4")
    expect(lab.page.get_by_text("halfway between rest")).to_be_hidden()  # an exercise's answer
    lab.command("docmanager:save")
    lab.page.evaluate(f"async () => {{ await {NOTEBOOK}.sessionContext.restartKernel() }}")
    lab.reload()
    step_through(lab.page.locator(".moflow-stored:visible"))
    expect(lab.page.get_by_text(re.compile("Error displaying widget|Loading widget"))).to_be_hidden()
    lab.command("notebook:run-all-cells")
    expect(lab.page.locator(".moflow-view:visible")).to_have_count(1)
    expect(lab.page.locator(".moflow-stored:visible")).to_have_count(0)


@pytest.mark.skipif(not shutil.which("quarto"), reason="Quarto is not on the PATH")
def test_a_stepper_steps_on_the_built_site(server, tmp_path):
    page = lesson("momdp").relative_to(ROOT)
    for path in [page, "pyproject.toml", "nbs/_quarto.yml", "nbs/styles.css", "nbs/nbdev.yml", "nbs/index.ipynb"]:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, tmp_path / path)
    shutil.copytree(ROOT / "moflow_nb", tmp_path / "moflow_nb")
    tools = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(["nbdev-docs", "--n-workers", "0"], cwd=tmp_path, env=os.environ | tools, check=True)
    site = server.page.context.browser.new_page(offline=True)
    site.goto((tmp_path / "_docs" / page.parent.name / "momdp.html").as_uri())
    step_through(site.locator(".moflow-stored"))
    expect(site.locator("pre", has_text="def solve(")).to_be_visible()
    expect(site.locator("pre", has_text="check_health(6)")).to_be_hidden()
    site.close()


def test_a_large_tree_can_be_walked(lab):
    search = "plan(random_momdp(0, depth=8, width=200, actions=3), backup='optimistic', iterations=60)"
    picture = canvas(lab.run(IMPORTS, f"stepper({search}.trace)"))
    fold = picture.locator("tspan[data-top]").last
    top = fold.get_attribute("data-top")
    fold.click()
    expect(picture.locator("svg g[data-node]").first).to_have_attribute("data-node", top)
    row = picture.locator("tr[data-node]").first
    child = row.get_attribute("data-node")
    row.click()
    expect(picture.locator("b", has_text=re.compile(f"^#{child} "))).to_be_visible()
    picture.get_by_text("↑ parent").click()
    expect(picture.locator("b", has_text=re.compile(f"^#{child} "))).to_have_count(0)
    picture.get_by_text("Back to the whole tree").click()
    expect(picture.locator("svg g[data-node]").first).to_have_attribute("data-node", "0")


def test_the_steppers_controls(lab):
    view = lab.run(IMPORTS, "stepper(plan(treasure_hunt()).trace, at=1, phase='select')")
    picture, nodes = canvas(view), view.locator("g[data-node]")
    expect(nodes).to_have_count(1)
    press(view, "phase ›")
    expect(picture).to_contain_text("Iteration 1, expand")
    place = nodes.nth(2).get_attribute("transform")
    press(view, "back up")
    expect(picture).to_contain_text("the front gained 1 point")
    press(view, "phase ›")
    expect(picture).to_contain_text("Iteration 2, select")
    press(view, "‹ phase")
    expect(picture).to_contain_text("Iteration 1, back up")
    press(view, "step ›")
    expect(picture).to_contain_text("Iteration 2, back up")
    slide(view, "at", "ArrowRight")
    expect(picture).to_contain_text("Iteration 3, back up")
    assert view.locator("g[data-node='2']").get_attribute("transform") == place

    view.locator("[data-node='2'] > path").click()
    expect(picture).to_contain_text("A decision node at depth 1")
    view.locator(".moflow-node input").fill("1")
    lab.page.keyboard.press("Enter")
    expect(picture).to_contain_text("A chance node at depth 0")

    slide(view, "at", "0")
    expect(nodes).to_have_count(1)
    view.locator(".widget-play button").first.click()
    expect(picture).to_contain_text("front, 3 points")
    expect(nodes).to_have_count(10)
    expect(view.locator(".widget-play .fa-play")).to_be_visible()
    view.locator(".widget-play button").first.click()  # at the end, it starts again
    expect(picture).not_to_contain_text("front, 3 points")


def test_the_controls_of_every_tab(lab):
    lab.run(IMPORTS, TABS)
    view = lab.page.locator(".moflow-view:visible")
    picture = canvas(view)

    def open_tab(title, words):
        lab.page.locator(".widget-tab-bar, .jupyter-widget-tab").get_by_text(title, exact=True).click()
        expect(picture).to_contain_text(words)

    slide(view, "weight0", "0")
    expect(picture).to_contain_text("Workflow 2 is")
    view.locator(".moflow-confidence select").select_option(label="the estimate")
    view.locator(".moflow-limit0 input").fill("0.8")
    lab.page.keyboard.press("Enter")
    expect(picture).to_contain_text("$a$ <b>&")
    expect(picture).to_contain_text("$1 or $2")
    view.locator(".moflow-other select").select_option(label="latency")
    expect(picture).to_contain_text("share on latency")
    view.locator(".moflow-file input").fill("picked.yaml")
    press(view, "Save the pick")
    expect(view).to_contain_text("Saved picked.yaml")
    assert read_workflow(lab.folder / "picked.yaml").steps[0].model == "$a$ <b>&"

    open_tab("Steps", "Iteration 30")
    view.locator("select").select_option(index=1)
    expect(picture.locator("svg")).to_contain_text("objective 3")

    def kept():
        return int(re.findall(r"(\d+) kept", picture.text_content())[-1])

    open_tab("Backups", "This search, optimistic")
    before, pareto = picture.text_content(), kept()
    press(view, "convex hull")
    expect(picture).not_to_have_text(before)
    assert kept() < pareto
    view.locator(".moflow-node select").select_option(
        value=view.locator("option", has_text="#0").get_attribute("value")
    )
    expect(picture).to_contain_text("a decision node")

    def reds():
        return int(re.search(r"(\d+) red", picture.text_content())[1])

    open_tab("Colouring", "As the search coloured them")
    before = reds()
    slide(view, "beta", *["ArrowRight"] * 10)
    expect(picture).to_contain_text("If β were 0.90")
    assert 0 < reds() < before

    open_tab("Zooming", "radius down to")
    slide(view, "at", "1")
    expect(picture).not_to_contain_text("radius down to")


def test_the_explorer_is_pick(lab):
    figures = {"large": (0.9, 0.01), "middle": (0.3274, 0.001), "low": (0.3266, 0.0005), "small": (0.1, 0.0001)}
    front = [
        new_entry(Workflow((Step(model),)), {"accuracy": accuracy, "cost": cost}, 200)
        for model, (accuracy, cost) in figures.items()
    ]
    with Store(lab.folder / "made up") as store:
        unused = {"baselines": [], "notes": [], "details": {}, "prices": {}}
        store.put("summary", {"job": "search", "front": front, "budget": 1, "finished": True, **unused})
    result, view = mf.load(lab.folder / "made up"), lab.run("import moflow_nb as mf\nmf.load('made up').explore()")
    slide(view, "weight0", "0")
    view.locator(".moflow-file input").fill("out/picked.yaml")
    cases = [
        ("32.7%", "", "the estimate", 1, "at_least={'accuracy': 0.327}, confidence=0.5"),  # both round to 32.7%
        ("0.3", "", "the estimate", 2, "at_least={'accuracy': 0.3}, confidence=0.5"),
        ("0.3", "", "90% sure", 0, "at_least={'accuracy': 0.3}, confidence=0.9"),
        ("0.2", "$0.0007", "90% sure", 2, "at_least={'accuracy': 0.2}, at_most={'cost': 0.0007}, confidence=0.9"),
    ]
    for floor, ceiling, confidence, place, arguments in cases:
        view.locator(".moflow-confidence select").select_option(label=confidence)
        view.locator(".moflow-limit1 input").fill(ceiling)
        view.locator(".moflow-limit0 input").fill(floor)
        press(view, "Save the pick")  # with no Enter before it
        expect(view.locator(".moflow-call")).to_have_text(call := f"result.pick(cost=0.2, {arguments})")
        expect(view).to_contain_text("Saved out/picked.yaml")
        expect(canvas(view)).to_contain_text(f"Workflow {place} is result[{place}]")
        assert eval(call, {"result": result}) is result[place]
        result[place].save(lab.folder / "by hand.yaml")
        assert (lab.folder / "out/picked.yaml").read_text() == (lab.folder / "by hand.yaml").read_text()
    view.locator(".moflow-limit0 input").fill("0.5")
    lab.page.keyboard.press("Enter")
    expect(canvas(view)).to_contain_text(
        "No pick: no workflow has accuracy at least 0.5 and cost at most 0.0007 dollars"
    )
    press(view, "Save the pick")
    expect(view).to_contain_text("Not saved: there is no pick")


def test_a_running_search_shows_its_front_and_an_interrupt_leaves_a_result(lab):
    lab.open(SLOW_SEARCH, "print('picked', result.pick(accuracy=1)('Repeat 20').answer, result.summary['finished'])")
    lab.command("notebook:run-all-cells", wait=False)
    output = lab.page.locator(".jp-OutputArea:visible").first
    expect(output.get_by_alt_text("the front")).to_be_visible()
    bar = output.get_by_text(re.compile(r"spent \S+ of \$5 in .* left"))
    assert bar.bounding_box()["y"] < output.locator("table").bounding_box()["y"]
    expect(output).not_to_contain_text(re.search(r"spent \S+ ", output.text_content())[0])
    expect(output).not_to_contain_text("Run it again")
    lab.command("notebook:interrupt-kernel")
    expect(lab.page.locator(".jp-OutputArea:visible").last).to_contain_text("picked 20 False")
    expect(output).to_contain_text("The search has not finished")
    expect(output.get_by_alt_text("the front")).to_have_count(1)
    expect(bar).to_have_count(0)


def test_a_notebook_that_is_neither_run_nor_trusted_shows_its_stored_pictures(lab):
    lab.open(copy_of=ROOT / "nbs/7_views/84_stepper.ipynb")
    pictures = lab.page.get_by_alt_text("a view")
    expect(pictures).to_have_count(2)
    expect(pictures.first).to_have_js_property("naturalWidth", 900)
    expect(lab.page.locator(".jp-OutputArea").get_by_text("Iteration 4, select")).to_be_visible()
