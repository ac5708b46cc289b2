"""What do rewrites and worked examples cost where prompts change nothing? Recorded.

CRUXEval with default settings, on models that answer any prompt with their recorded reply. Asked for a rewrite, they
write one, which then does nothing. The same search is run with `proposer=False, worked=0`. `to prompts` is the share of
the spend that went to the proposer and to calls with a rewritten role or worked examples.
A share of 20% adds a quarter.
"""

from functools import partial

from benchmarks.methods import Obliging, as_answered, looked_up, search_on
from benchmarks.regret import split_for
from benchmarks.seeds import PROCESSES, gathered, with_interval
from moflow_nb.jobs.edits import OPERATORS
from moflow_nb.models.calls import Reply

BUDGETS, REWRITE = (2, 8), "Trace the code with care."


class Rewriting(Obliging):
    def __init__(self, recorded, bills):
        super().__init__(recorded)
        self.bills = bills

    def __call__(self, request):
        asks_rewrite = "fenced block" in request.messages[-1][1]
        reply = super().__call__(request)
        if asks_rewrite:
            reply = Reply(f"```\n{REWRITE} ({request.sample})\n```", request.tokens(), 200)
        if asks_rewrite or any(role == "assistant" or REWRITE in text for role, text in request.messages):
            self.bills.append(self.price.of(reply.input_tokens, reply.output_tokens))
        return reply


def one_seed(budgets, seed):
    split, rows = split_for("cruxeval", seed), []
    for budget in budgets:
        regrets = []
        for settings in [{"proposer": False, "worked": 0}, {"proposer": True, "worked": None}]:
            bills = []
            models = [Rewriting(model, bills) for model in split.problem.models]
            result = search_on(split, budget, models, roles=None, operators=OPERATORS, **settings)
            regrets.append(float(split.regrets([*map(as_answered, looked_up(split, result.front))]).mean()))
        figures = {"regret without": regrets[0], "regret with": regrets[1], "difference": regrets[1] - regrets[0]}
        rows.append({"budget, %": budget, "to prompts, %": 100 * sum(bills) / result.spent} | figures)
    return rows


def run(quick=False, seeds=range(12), processes=PROCESSES):
    rows = gathered(partial(one_seed, BUDGETS[: 1 if quick else 2]), seeds[:2] if quick else seeds, processes)
    return rows.groupby("budget, %").agg(with_interval).assign(seeds=rows.groupby("budget, %").size())
