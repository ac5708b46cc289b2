"""Installed outside the checkout, the package runs its demo. Its dependencies are borrowed, to save time."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from checkout import ROOT


def run(*command, cwd):
    done = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_the_demo_runs_when_installed(tmp_path, route):
    source, place = tmp_path / "source", tmp_path / "venv"
    for name in ["moflow_nb", "data"]:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ["pyproject.toml", "README.md", "LICENSE"]:
        shutil.copy(ROOT / name, source)
    if route == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", cwd=source)
        (package,) = (source / "dist").glob("*.whl")
    else:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for command in (["init"], ["add", "."], [*identity, "commit", "-m", "All"]):
            run("git", *command, cwd=source)
        package = f"git+{source.as_uri()}"
    venv.create(place)
    libraries = Path(sysconfig.get_path("purelib", vars={"base": str(place)}))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = place / "bin" / "python"
    run(
        python, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--ignore-installed", package, cwd=tmp_path
    )
    shutil.rmtree(source)

    assert str(libraries) in run(python, "-c", "import moflow_nb; print(moflow_nb.__file__)", cwd=tmp_path)
    said = run(place / "bin" / "moflow", "demo", cwd=tmp_path)
    for words in ["Replaying", "Most accurate", "if disagree", "latency", "fidelity", "Next, open"]:
        assert words in said
    assert (tmp_path / "runs" / "demo" / "search" / "front.png").stat().st_size > 10_000
