"""Which real model wrote these replies?

Recorded replies of eight models to HumanEval, five runs each (Kapoor et al., "AI Agents That Matter").

The black box is one run of one model, on 60 problems. `reconstruct` runs with its default settings and $3, and may ask
all eight models, which answer from the other four runs. They cannot have been recorded in our roles, so they answer as
if they had seen the problem alone, and bill for the whole prompt. The search is not told that roles and earlier steps
do nothing. A model is named only if the most faithful chain is that model alone, with no role.

The last black box is a real cascade. It asks llama-3-8b, gpt-3.5-turbo-0125, llama-3-70b and gpt-4-turbo in turn, and
returns the first reply that passes the visible tests: of the 60 outputs they wrote 35, 14, 3 and 8. A chain has no
"if", so the most it can do is name the model that answers most often. Its diffs show the rest: the outputs are the same
on some pairs, and differ on the others.

The recordings are read from `../shared/data/humaneval`, and are not part of this repository. Without them the table is
empty.
"""

import json
import random
import tempfile
from dataclasses import dataclass
from typing import Any

import pandas as pd

import moflow_nb as mf
from benchmarks.folders import RECORDINGS
from moflow_nb.evaluation.entries import figure
from moflow_nb.evaluation.recorded import read_recording
from moflow_nb.models.calls import MAX_TOKENS, Model, Reply, Request, estimate_tokens

HUMANEVAL = RECORDINGS / "humaneval"


@dataclass
class OtherRuns:
    """A recorded model that answers any prompt about a problem from one of runs 1 to 4."""

    recorded: Model
    timed, instant, max_tokens = False, True, MAX_TOKENS

    def __post_init__(self) -> None:
        self.name, self.price = self.recorded.name, self.recorded.price

    def accepts(self, request: Request) -> bool:
        return True

    def __call__(self, request: Request) -> Reply:
        problem = request.messages[-1][1].partition("\n\nPrevious reply:\n")[0]
        asked = Request(self.name, (("user", problem),), sample=random.Random(repr(request)).randint(1, 4))
        reply = self.recorded(asked) if self.recorded.accepts(asked) else Reply("Sorry.", 0, 2)
        return reply._replace(input_tokens=estimate_tokens(*(text for _, text in request.messages)))


def run(quick: bool = False, budget: float = 3.0) -> pd.DataFrame:
    if not HUMANEVAL.is_dir():
        return pd.DataFrame()
    recording, rows = read_recording(HUMANEVAL), []
    problems = [example.input for example in random.Random(0).sample(recording.examples, 60)]
    boxes: dict[str, Any] = {
        model.name: [{"input": text, "output": model(Request(model.name, (("user", text),))).text} for text in problems]
        for model in recording.models
    }
    boxes["the cascade"] = HUMANEVAL / "cascade_pairs.jsonl.gz"
    for name in ["llama-3-8b-chat"] if quick else boxes:
        with tempfile.TemporaryDirectory() as folder:
            found = mf.reconstruct(
                boxes[name], [OtherRuns(model) for model in recording.models], budget, run=folder, progress=False
            )
            scores = [
                ours["score"]
                for pair in found.pairs
                for key, ours in pair["ours"].items()
                if json.loads(key) == found.front[0]["workflow"]
            ]
        best = found.front[0]
        rows.append(
            {"black box": name, "most faithful chain": best["label"], "named": best["label"] == name}
            | {"held-out fidelity": figure(best, "fidelity"), "floor": f"{found.summary['details']['floor']:.1%}"}
            | {
                "pairs matched": f"{sum(score > 0.999 for score in scores)} of {len(scores)}",
                "USD": round(found.spent, 2),
            }
        )
    return pd.DataFrame(rows)
