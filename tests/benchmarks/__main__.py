"""Run benchmarks in full, and save their tables."""

import sys
from importlib import import_module
from pathlib import Path

import pandas as pd

from benchmarks.folders import RELEASED, RESULTS

NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(" in path.read_text("utf-8"))
ONLY_BY_NAME = {"peer_curves"}  # it takes hours, and no change to the search moves it


def run_and_save(names):
    if unknown := set(names) - set(NAMES):
        sys.exit(f"there is no benchmark {min(unknown)!r}: choose among {', '.join(NAMES)}")
    for name in names:
        table = import_module(f"benchmarks.{name}").run()
        table.to_csv(RESULTS / f"{name}.csv", index=any(table.index.names), float_format="%.5g")
        print(f"{name}\n{table.to_string()}\n", flush=True)
        if (released := RELEASED / f"{name}.csv").exists():
            print(f"{name}, release 0.1\n{pd.read_csv(released).to_string(index=False)}\n", flush=True)


if __name__ == "__main__":
    run_and_save(sys.argv[1:] or [name for name in NAMES if name not in ONLY_BY_NAME])
