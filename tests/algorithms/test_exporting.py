"""The lab's last step, from the template to an import; and the slips that `make export` names."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="make is not on the PATH")
MAKE = ["make", "--silent", "--assume-old=.venv/dev"]


@pytest.fixture
def run(tmp_path):
    for folder in ["nbs", "moflow_nb"]:
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns(".*", "runs", "__pycache__"))
    for file in ["Makefile", "pyproject.toml"]:
        shutil.copy(ROOT / file, tmp_path)
    tools = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "PYTHONPATH": str(tmp_path)}

    def run(*command, fails=False):
        done = subprocess.run(command, cwd=tmp_path, env=os.environ | tools, capture_output=True, text=True)
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")


def test_a_rule_goes_from_the_template_to_the_library_and_can_be_renamed(run, tmp_path):
    run(*MAKE, "rule", "NAME=cautious")
    assert "exists" in run(*MAKE, "rule", "NAME=cautious", fails=True)
    notebook = tmp_path / "nbs/8_lab/cautious.ipynb"
    run("nbdev-test", notebook, "--n-workers", "0")
    run(*MAKE, "export")
    run("ruff", "check", notebook, "moflow_nb/lab")
    use = (
        "import moflow_nb as mf; from moflow_nb.lab.cautious import cautious; print(mf.check_rule(cautious, trials=9))"
    )
    assert "cautious keeps the contract" in run("python", "-c", use)

    edit(notebook, "lab.cautious", "lab.wary")
    assert "Removed moflow_nb/lab/cautious.py" in run(*MAKE, "export")
    modules = {path.stem for path in (tmp_path / "moflow_nb/lab").glob("*.py")}
    assert modules == {path.stem for path in (ROOT / "moflow_nb/lab").glob("*.py")} | {"wary"}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("lab.mine", "lab.rules", "00_a_new_rule.ipynb and nbs/8_lab/mine.ipynb export to lab.rules"),
        ("lab.mine", "mine", "in one of the packages"),
        ("#| default_exp lab.mine", "", "names no module"),
        ("> What it does", "What it does", "first cell"),
    ],
)
def test_a_slip_is_named_and_nothing_is_exported(run, tmp_path, old, new, cause):
    run(*MAKE, "rule", "NAME=mine")
    edit(tmp_path / "nbs/8_lab/mine.ipynb", old, new)
    assert cause in run(*MAKE, "export", fails=True)
    assert (tmp_path / "moflow_nb/lab/rules.py").read_bytes() == (ROOT / "moflow_nb/lab/rules.py").read_bytes()
    assert not (tmp_path / "moflow_nb/lab/mine.py").exists()


def test_a_duplicate_of_the_lesson_is_refused(run, tmp_path):
    shutil.copy(tmp_path / "nbs/8_lab/00_a_new_rule.ipynb", tmp_path / "nbs/8_lab/00_a_new_rule-Copy1.ipynb")
    assert "one would replace the other" in run(*MAKE, "export", fails=True)
