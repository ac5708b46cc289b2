"""`make rule NAME=my_rule`: start a notebook that exports a backup rule of that name."""

import keyword
import re
import sys
from pathlib import Path

from nbformat import write
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

TITLE = "# The rule `{name}`\n\n> What it does, in one line."
CELLS = [
    "#| default_exp lab.{name}",
    """#| export
from collections.abc import Sequence

from moflow_nb.algorithms.hull_backups import Child, Node, expected
from moflow_nb.algorithms.pareto import Points, Vector""",
    "import moflow_nb as mf",
    '''#| export
def {name}(node: Node, children: Sequence[Child], preference: Vector) -> Points:
    """A node's set, from its children's sets. As yet it is the expected backup."""
    return expected(node, children, preference)''',
    "verdict = mf.check_rule({name})\nassert verdict, verdict\nverdict",
    "mf.compare_rules({name}, seeds=4)",
]


def main(name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or keyword.iskeyword(name) or name in ("expected", "mf", "verdict"):
        sys.exit(f"{name!r} cannot name the rule: give a new Python name in lower case, as in `make rule NAME=my_rule`")
    path = Path(f"nbs/8_lab/{name}.ipynb")
    for taken in filter(Path.exists, [path, Path(f"moflow_nb/lab/{name}.py")]):
        sys.exit(f"{taken} exists: choose another name")
    cells = [new_markdown_cell(TITLE.format(name=name)), *(new_code_cell(cell.format(name=name)) for cell in CELLS)]
    kernel = {"display_name": "python3", "language": "python", "name": "python3"}
    write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
    print(f"Write the rule in {path}, save it, and run `make export`.")


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
