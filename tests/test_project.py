"""The notebooks run, the export is theirs, and imports point down."""

import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT

BIN = Path(sys.executable).parent
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
LAYERS = ["algorithms", "models", "workflows", "evaluation", "results", "jobs", "views", "lab", "front_ends"]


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


def layers_imported_by(path):
    package = ["moflow_nb", path.parent.name]
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            names = [".".join([*(package[: 3 - node.level] if node.level else []), node.module or ""])]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        for root, _, rest in (name.partition(".") for name in names):
            if root == "moflow_nb":
                yield rest.partition(".")[0] or "front_ends"


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_down(layer):
    allowed = set(LAYERS[: LAYERS.index(layer) + 1]) - ({"algorithms"} if layer in ("models", "workflows") else set())
    modules = list((ROOT / "moflow_nb" / layer).glob("*.py"))
    assert modules
    assert not {(path.name, other) for path in modules for other in layers_imported_by(path) if other not in allowed}


def test_no_stored_output_shows_a_local_path_or_an_error():
    pattern = re.compile(r'"output_type": "error"|(?<![\w/+])/(?:home|root|tmp|work|Users)/\w')
    assert not [path.name for path in NOTEBOOKS if pattern.search(path.read_text("utf-8"))]


def test_a_title_cell_holds_nothing_that_the_site_would_drop():
    titles = {path.name: "".join(json.loads(path.read_text("utf-8"))["cells"][0]["source"]) for path in NOTEBOOKS}
    assert not [name for name, title in titles.items() if not re.fullmatch(r"# .*\n\n> .*", title)]
