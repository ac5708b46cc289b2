"""From a click to the picture.

How long does each view take to answer a click, on a tree of 2,000 nodes? And the stepper, on 20,000?

The clock runs inside Chromium, on a page of real JupyterLab. It starts at the click on "‹ step", or at the left arrow
key on the step's slider, and stops after the browser has painted the new picture. So it includes both trips to the
kernel and back. The clicks start at the last iteration, where the tree is largest. The views of the rules get a search
with chance, zooming and colouring.

The peer is a button that redraws the same tree with `networkx.draw`, without labels, into an image widget: with its
default arrowheads, and without them, which is much faster. Its layout is computed beforehand, as the stepper's is. The
time to build each widget, once, has its own column.
"""

import io
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import ipywidgets
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from benchmarks.browser import CHROMIUM, jupyter_lab
from moflow_nb.algorithms.problems import random_momdp
from moflow_nb.algorithms.red_black_colouring import red_black
from moflow_nb.algorithms.selection import czt
from moflow_nb.algorithms.trace import Trace
from moflow_nb.algorithms.tree import Tree
from moflow_nb.views.explorer import backup_view, colouring_view, zooming_view
from moflow_nb.views.stepper import side_by_side, stepper


def trace_with(nodes: int, every_rule: bool = False) -> Trace:
    """A search of a random problem, stopped at so many nodes."""
    problem, rules = random_momdp(0, depth=12, width=nodes // 12, actions=4, outcomes=1, objectives=3), {}
    if every_rule:
        problem = random_momdp(0, depth=6, width=nodes // 4, actions=4)
        rules = {"selection": partial(czt, exploration=0.3), "colouring": red_black(max_children=4)}
    tree = Tree(problem, rng=np.random.default_rng(0), **rules)
    while len(tree.trace.nodes) < nodes:
        if tree.exhausted:
            raise ValueError(f"the problem has fewer than {nodes} nodes")
        tree.iterate()
    return Trace(tree.trace.to_json())  # as if just loaded: nothing is indexed yet


def networkx_stepper(trace: Trace, arrows: bool = True) -> Any:
    """The peer: one button, and the whole tree as an image."""
    graph = nx.DiGraph((node.parent, number) for number, node in enumerate(trace.nodes) if number)
    steps = iter(range(len(trace) - 1, 0, -1))
    places, image, button = nx.bfs_layout(graph, 0), ipywidgets.Image(), ipywidgets.Button(description="‹ step")

    def draw(_: Any) -> None:
        at = next(steps)
        figure, so_far = Figure(figsize=(9, 5)), graph.subgraph(n for n in graph if trace.nodes[n].born <= at)
        nx.draw(so_far, places, figure.add_subplot(), node_size=10, arrows=arrows)
        figure.savefig(png := io.BytesIO(), format="png")
        image.value = png.getvalue()

    button.on_click(draw)
    return ipywidgets.VBox([button, image]).add_class("moflow-view")


RULE_VIEWS = {"backup view": backup_view, "colouring view": colouring_view, "zooming view": zooming_view}
VIEWS = {"stepper": stepper, "side by side": lambda trace: side_by_side(trace, trace), **RULE_VIEWS}
PEERS = {"networkx.draw": networkx_stepper, "networkx.draw, no arrows": partial(networkx_stepper, arrows=False)}


def timed(name: str, nodes: int) -> Any:
    """A widget at its last step, with the seconds that it took to build printed above it."""
    trace, start = trace_with(nodes, name in RULE_VIEWS), time.perf_counter()
    widget = (VIEWS | PEERS)[name](trace)
    print(time.perf_counter() - start)
    if name in VIEWS:
        widget.set(at=len(trace) - 1)
    return widget


IMPORTS = f"import sys; sys.path.append({str(Path(__file__).parents[1])!r}); from benchmarks.widgets import timed"
CLICK = """view => new Promise((done, fail) => {
    setTimeout(() => fail('no new picture within a minute'), 60000);
    const watcher = new MutationObserver(async () => {
        watcher.disconnect();
        await view.querySelector('img')?.decode();
        requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
    });
    watcher.observe(view.lastElementChild, {childList: true, subtree: true, attributeFilter: ['src']});
    const start = performance.now();
    const button = [...view.querySelectorAll('button')].find(each => each.textContent == '‹ step');
    const left = new KeyboardEvent('keydown', {key: 'ArrowLeft', bubbles: true});
    button ? button.click() : view.querySelector('.moflow-at .noUi-handle').dispatchEvent(left);
})"""


def run(quick: bool = False) -> pd.DataFrame:
    """Milliseconds from click to picture: the median, and the range of nine clicks in ten."""
    if not CHROMIUM:
        raise RuntimeError("this benchmark needs Chromium on the PATH")
    cases = [*((name, 2000, 40) for name in VIEWS), ("stepper", 20_000, 40), ("networkx.draw", 2000, 2)]
    cases += [("networkx.draw, no arrows", 2000, 10)]
    rows = []
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(Path(folder)) as lab:
        for name, nodes, clicks in [("stepper", 500, 5)] if quick else cases:
            view = lab.run(IMPORTS, f"timed({name!r}, {nodes})")
            view.locator(".noUi-handle, button").first.wait_for()
            built, times = float("".join(lab.outputs()[0]["text"])), []
            for _ in range(clicks):
                lab.page.wait_for_timeout(150)  # a person's pause, in which the page comes to rest
                times.append(view.evaluate(CLICK))
            rows.append([name, nodes, clicks, *np.percentile(times, [50, 5, 95]).round(), round(built, 2)])
    columns = ["drawn by", "nodes", "clicks", "median ms", "5th percentile", "95th percentile", "seconds to build"]
    return pd.DataFrame(rows, columns=columns)
