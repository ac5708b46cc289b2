"""How long does it take to start?

`import moflow_nb` and `moflow pick`, beside `import numpy`.

Each is a new process, timed from outside. They take turns, so that a busy machine slows them alike. The pick is from
the demo's run.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from moflow_nb.front_ends.demo import demo_search


def milliseconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return 1000 * (time.perf_counter() - start)


def run(quick: bool = False) -> pd.DataFrame:
    """The median of 15 starts."""
    with TemporaryDirectory() as folder:
        demo_search(run=folder, progress=False)
        commands = {line: [sys.executable, "-c", line] for line in ("import numpy", "import moflow_nb")}
        commands["moflow pick"] = [str(Path(sys.executable).with_name("moflow")), "pick", folder]
        times = pd.DataFrame(
            {name: milliseconds(each) for name, each in commands.items()} for _ in range(1 if quick else 15)
        )
    medians = times.median()
    return pd.DataFrame({"median ms": medians, "times NumPy": medians / medians["import numpy"]}).rename_axis("command")
