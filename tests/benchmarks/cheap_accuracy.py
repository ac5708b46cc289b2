"""GPT-4-Turbo's accuracy at a quarter of its cost.

HumanEval, on recorded replies of eight real models, against thirteen published workflows.

Kapoor et al. ("AI Agents That Matter", 2025) recorded eight models on HumanEval, and ran thirteen workflows built by
people. One call of GPT-4-Turbo is right 89.6% of the time, for $11.77 per 1,000 problems. Can a search that sees only
half of the problems match that, on the other half, for a quarter of the price?

Each of 20 splits gets one default search with $2. For each cost limit, `pick` chooses by the search's estimates. The
pick is then run on the whole held-out half. The intervals are over splits of the same 164 problems, so they understate
the doubt about new problems. It needs the recordings in `../shared/data/humaneval`.
"""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import moflow_nb as mf
from benchmarks.folders import RECORDINGS, RESULTS
from moflow_nb.evaluation.recorded import Recording, read_recording
from moflow_nb.evaluation.replies import Order, ReplyTable
from moflow_nb.models.errors import MoflowError
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.examples import split
from moflow_nb.workflows.workflow import Step, Workflow

FOLDER, TURBO, QUARTER = RECORDINGS / "humaneval", "gpt-4-turbo-2024-04-09", 11.77 / 4
LIMITS = [0.2, 0.5, 2.0, QUARTER, 6.0, 30.0]  # USD per 1,000


def one_split(recording: Recording, table: ReplyTable, seed: int, budget: float) -> Iterator[dict[str, Any]]:
    """The pick under each limit, and GPT-4-Turbo, on the half that this seed holds out."""
    with tempfile.TemporaryDirectory() as folder:
        options: Any = {"grader": recording.grader, "holdout": 0.5, "seed": seed, "run": folder, "progress": False}
        result = mf.search(recording.examples, recording.models, budget, objectives=["accuracy", "cost"], **options)
    held_out = split(recording.examples, 0.5, np.random.default_rng(seed))[1]
    rows, picks = [recording.examples.index(example) for example in held_out], {TURBO: Workflow((Step(TURBO),))}
    for limit in LIMITS:
        with suppress(MoflowError):  # no workflow is that cheap; `splits` shows it
            picks[f"pick under ${limit:.2f}"] = result.pick(accuracy=1, at_most={"cost": limit / 1000}).workflow
    for name, workflow in picks.items():
        table.buy([Order(workflow, rows)])
        end = table.outcome(workflow)
        yield {"workflow": name, "accuracy": end.lead.score[rows].mean(), "usd per 1,000": 1000 * end.cost[rows].mean()}


def plot(found: pd.DataFrame) -> Figure:
    """The picks, over the published workflows."""
    runs = pd.read_json(FOLDER / "workflow_runs.jsonl.gz", lines=True, dtype={"series": str}).query("series == '0409'")
    published = runs.groupby(["workflow", "family"], as_index=False)[["usd_per_1000", "accuracy"]].mean()
    picture, picks = Figure(figsize=(7, 4), layout="constrained"), found.drop(TURBO)
    axes = picture.add_subplot(xscale="log", xlabel="USD per 1,000 problems", ylabel="accuracy on HumanEval")
    for marker, (family, rows) in zip("s^vDPXo", published.groupby("family"), strict=True):
        axes.plot(rows["usd_per_1000"], rows["accuracy"], marker, color="grey", label=f"published: {family}")
    axes.errorbar(
        picks["usd per 1,000"], picks["accuracy"], picks["accuracy ±"], marker="o", label="picks, on held-out halves"
    )
    axes.plot(
        [0.1, QUARTER, QUARTER], [0.896, 0.896, 1], ":", color="black", label="89.6% at a quarter of GPT-4-Turbo's cost"
    )
    axes.xaxis.set_major_formatter(r"\${x:g}")
    axes.legend(frameon=False, loc="lower right", ncols=2, fontsize=8)
    return picture


def run(quick: bool = False) -> pd.DataFrame:
    """Means over the splits, each with the half-width of its 95% interval. A full run also saves the plot."""
    recording = read_recording(FOLDER)
    table = ReplyTable(recording.examples, Ledger({model.name: model for model in recording.models}), recording.grader)
    seeds, budget = (range(1), 0.3) if quick else (range(20), 2.0)
    groups = pd.DataFrame(row for seed in seeds for row in one_split(recording, table, seed, budget)).groupby(
        "workflow", sort=False
    )
    found = groups.mean().join(2.09 * groups.sem(), rsuffix=" ±").sort_index(axis=1).assign(splits=groups.size())
    if not quick:
        plot(found).savefig(RESULTS / "cheap_accuracy.png", dpi=90)
    return found
