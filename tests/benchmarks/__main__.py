"""Run benchmarks, and print and save their tables."""

import argparse
import inspect
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from benchmarks.folders import CACHE, RELEASED, RESULTS
from benchmarks.seeds import TUNING

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(" in path.read_text("utf-8"))
ONLY_BY_NAME = {"intents", "intents_dspy", "peer_curves", "quality_elsewhere"}  # they take hours, or a real server
PEERS = {"house_rules_gepa": "gepa", "intents_dspy": "dspy"}  # the package that each needs, from the extra `peers`


def run_and_save(name, quick=False, tuning=False, seeds=None, processes=None):
    """Only a run on the benchmark's own seeds replaces its stored reading."""
    if name in PEERS and not find_spec(PEERS[name]):
        print(f"{name} is skipped: it needs {PEERS[name]}, from pip install -e '.[peers]'\n", flush=True)
        return
    run, folder = import_module(f"benchmarks.{name}").run, CACHE if quick or tuning or seeds else RESULTS
    takes, options = inspect.signature(run).parameters, {"processes": processes, "folder": folder}
    if "seeds" in takes:
        first = takes["seeds"].default.start + TUNING * tuning
        options["seeds"] = range(first, first + (seeds or len(takes["seeds"].default)))
    folder.mkdir(parents=True, exist_ok=True)
    table = run(quick, **{key: value for key, value in options.items() if value and key in takes})
    table.to_csv(folder / f"{name}.csv", index=any(table.index.names), float_format="%.5g")
    print(f"{name}\n{table.to_string(float_format='{:.4g}'.format)}\n", flush=True)
    if (released := RELEASED / f"{name}.csv").exists():
        print(f"{name}, release 0.1\n{pd.read_csv(released).to_string(index=False)}\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(NAMES))
    parser.add_argument("--quick", action="store_true", help="only show that it runs")
    parser.add_argument("--tuning", action="store_true", help=f"use the seeds from {TUNING} up")
    parser.add_argument("--seeds", type=int, help="how many, in place of the benchmark's own number")
    parser.add_argument("--processes", type=int)
    asked = vars(parser.parse_args())
    if unknown := set(names := asked.pop("names")) - set(NAMES):
        parser.error(f"there is no benchmark {min(unknown)!r}: choose among {', '.join(NAMES)}")
    for name in names or [name for name in NAMES if name not in ONLY_BY_NAME]:
        run_and_save(name, **asked)
