"""The notebooks run, the export is theirs, and imports point down."""

import ast
import json
import re
import shutil
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import networkx as nx
import pytest
from checkout import ROOT

BIN = Path(sys.executable).parent
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
LAYERS = ["algorithms", "models", "workflows", "evaluation", "results", "jobs", "views", "lab", "front_ends"]
# Beyond the order of the layers.
KNOWS_NOTHING_OF = {
    "models": "algorithms",
    "workflows": "algorithms",
    "evaluation": r"algorithms\.(?!pareto)",
    "results": r"algorithms\.(?!pareto)",
    "views": r"models\.(?!errors)|jobs",
    "lab": r"models\.providers",
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "moflow_nb").rglob("*.py")
    if path.name != "_modidx.py" and path.parent.name != "data"
}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: str(path.relative_to(ROOT / "nbs").with_suffix("")))
def test_notebook_runs(notebook):
    command = [BIN / "nbdev-test", notebook, "--n-workers", "0"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def contents(folder, pattern):
    return {str(path.relative_to(folder)): path.read_text("utf-8") for path in folder.rglob(pattern)}


def test_export_is_up_to_date(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs", ignore=shutil.ignore_patterns(".*", "runs"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    subprocess.run([BIN / "nbdev-export"], cwd=tmp_path, check=True)
    fresh, committed = contents(tmp_path / "moflow_nb", "*.py"), contents(ROOT / "moflow_nb", "*.py")
    stale = sorted(name for name in fresh.keys() | committed.keys() if fresh.get(name) != committed.get(name))
    assert not stale, "run `make export`"


def imported_by(module):
    """The library's modules that one of them imports: at the top, inside a function, or only for types."""
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in MODULES)
        elif isinstance(node, ast.ImportFrom):
            package = ".".join(MODULES[module].relative_to(ROOT).parts[:-1])
            home = resolve_name("." * node.level + (node.module or ""), package)
            names = (f"{home}.{alias.name}" for alias in node.names)
            yield from (each for name in names if (each := name if name in MODULES else home) in MODULES)


def layer_of(module):
    return [*module.split("."), "front_ends"][1]


def test_every_package_is_a_layer():
    assert set(map(layer_of, MODULES)) == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    allowed = set(LAYERS[: LAYERS.index(layer) + 1])
    imports = {(module, other) for module in MODULES if layer_of(module) == layer for other in imported_by(module)}
    assert imports and not {pair for pair in imports if layer_of(pair[1]) not in allowed}
    assert not {pair for pair in imports if re.match(rf"moflow_nb\.({KNOWS_NOTHING_OF.get(layer, '$')})", pair[1])}


def test_no_import_goes_in_a_circle():
    graph = nx.DiGraph((module, other) for module in MODULES for other in imported_by(module))
    assert graph.has_edge("moflow_nb.front_ends.result", "moflow_nb.jobs.search")  # one inside a function
    assert not [circle for circle in nx.strongly_connected_components(graph) if len(circle) > 1]


def test_no_stored_output_shows_a_local_path_or_an_error():
    pattern = re.compile(r'"output_type": "error"|(?<![\w/+])/(?:home|root|tmp|work|Users)/\w')
    assert not [path.name for path in NOTEBOOKS if pattern.search(path.read_text("utf-8"))]


def prose_of(page):
    if page.suffix == ".md":
        return page.read_text("utf-8")
    cells = json.loads(page.read_text("utf-8"))["cells"]
    return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown")


def test_every_link_to_a_file_leads_to_one():
    pages = [*NOTEBOOKS, *ROOT.glob("*.md"), ROOT / "data/README.md"]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([\w./-]+\.\w+)[#)]", prose_of(page))]
    assert len(links) > 40
    assert not [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()]


def test_a_title_cell_holds_nothing_that_the_site_would_drop():
    titles = {path.name: "".join(json.loads(path.read_text("utf-8"))["cells"][0]["source"]) for path in NOTEBOOKS}
    assert not [name for name, title in titles.items() if not re.fullmatch(r"# .*\n\n> .*", title)]
