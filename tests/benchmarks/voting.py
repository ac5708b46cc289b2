"""Do the measures agree with a count by hand?

Accuracy, the gain from voting, and consistency, on 160,000 recorded samples.

The makers of CRUXEval published ten samples for each of 800 questions and 20 settings. This benchmark measures them
twice: through the library's own workflows, votes and objectives; and by a direct count over the file, which shares no
code with the library. The count votes on the answer as Python reads it, and gives a tie to the earliest. It needs the
recordings in `../shared/data/cruxeval_samples`.
"""

import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.folders import RECORDINGS
from moflow_nb.evaluation.objectives import OBJECTIVES, SAMPLES, ratio
from moflow_nb.evaluation.recorded import Recording, read_recording
from moflow_nb.evaluation.replies import Order, ReplyTable, Variant
from moflow_nb.models.calls import Model
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.workflow import Step, Workflow

FOLDER = RECORDINGS / "cruxeval_samples"


def by_library(recording: Recording, model: Model) -> dict[str, float]:
    """The three figures, as a search would measure them."""
    table = ReplyTable(recording.examples, Ledger({model.name: model}), recording.grader)
    once, vote = (Workflow((Step(model.name, samples=samples),)) for samples in (1, 10))
    table.buy([Order(vote, range(len(recording.examples)))])
    trials = [table.outcome(once, Variant(trial)) for trial in range(10)]
    return {
        "accuracy": float(np.mean([ratio(OBJECTIVES["accuracy"].tally([trial])) for trial in trials])),
        "vote of 10": float(ratio(OBJECTIVES["accuracy"].tally([table.outcome(vote)]))),
        "consistency": float(ratio(OBJECTIVES["consistency"].tally(trials[:SAMPLES]))),
    }


def by_count(questions: Sequence[Sequence[Any]]) -> dict[str, float]:
    """The three figures, from each question's rows in the order of their samples."""

    def voted_right(rows: Sequence[Any]) -> bool:
        votes = Counter(row["answer"] for row in rows if row["answer"] is not None)
        return bool(max(rows, key=lambda row: votes[row["answer"]])["correct"])

    right = np.array([[row["correct"] for row in rows] for rows in questions], bool)
    return {
        "accuracy": right.mean(),
        "vote of 10": float(np.mean([voted_right(rows) for rows in questions])),
        "consistency": right[:, :3].all(1).sum() / right[:, :3].any(1).sum(),
    }


def run(quick: bool = False) -> pd.DataFrame:
    """Per cent, by setting. A quick run takes the setting that gains most from voting."""
    recording, recorded = read_recording(FOLDER, usd_per_call=0.001), defaultdict[str, Any](lambda: defaultdict(list))
    rows = map(json.loads, gzip.decompress((FOLDER / "responses.jsonl.gz").read_bytes()).splitlines())
    for row in sorted(rows, key=lambda row: row["sample"]):
        recorded[f"{row['model']}/{row['strategy']}"][row["id"]].append(row)
    figures = {
        model.name: by_library(recording, model)
        | {f"{name}, counted": value for name, value in by_count(list(recorded[model.name].values())).items()}
        for model in recording.models
        if not quick or model.name == "codellama-34b/cot_t0.8"
    }
    return 100 * pd.DataFrame(figures).T.sort_index(axis=1).rename_axis("setting")
