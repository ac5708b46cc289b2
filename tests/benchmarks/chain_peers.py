"""Other ways to find a planted chain: random search, greedy beam search and Optuna.

They have our call cache, and score every prefix of what they run. They try a chain on one pair, and keep a fifth of
their tokens to run their best chains on more. A chain is a tuple of places in the list of primitives.
"""

import numpy as np
import optuna

from moflow_nb.evaluation.graders import Grader
from moflow_nb.evaluation.replies import Order, ReplyTable, complete
from moflow_nb.evaluation.similarity import sfe
from moflow_nb.models.ledger import Ledger
from moflow_nb.workflows.examples import Example
from moflow_nb.workflows.workflow import Workflow

MAX_LENGTH = 6


class Scores:
    """The similarity of each chain on as many of the first pairs as it has met."""

    def __init__(self, box, pairs):
        self.primitives, self.ledger = box.primitives, Ledger({model.name: model for model in box.simulators})
        grader = Grader("similarity", lambda batch: [sfe(reply, pair.target).score for pair, reply in batch])
        self.table = ReplyTable([Example(pair["input"], pair["output"]) for pair in pairs], self.ledger, grader)
        self.of = {}

    def workflow(self, chain):
        return Workflow(tuple(self.primitives[place] for place in chain))

    def run(self, chains, rows, limit):
        """Run chains on the first rows. False if the money did not last."""
        paid = self.table.buy([Order(self.workflow(chain), range(rows)) for chain in chains], limit)
        for prefix in dict.fromkeys(chain[: end + 1] for chain in chains for end in range(len(chain))):
            end = self.table.outcome(self.workflow(prefix))
            if met := np.logical_and.accumulate(complete(end)).sum():
                self.of[prefix] = end.lead.score[:met].copy()
        return paid


def best_of(scores, usd, chains):
    """Try chains on one pair each, and then the best few on more, halving the field."""
    for _, chain in zip(range(5000), chains, strict=False):
        if not scores.run([chain], 1, 0.8 * usd):
            break
    field = sorted(scores.of, key=lambda chain: (-scores.of[chain][0], len(chain)))[:8]
    for rows in (2, 4, 8):
        if not scores.run(field, rows, usd):
            break
        field = sorted(field, key=lambda chain: (-scores.of[chain][:rows].mean(), len(chain)))[: 8 // rows]
    return field[0]


def random_chains(scores, rng):
    while True:
        yield tuple(rng.integers(len(scores.primitives), size=rng.integers(MAX_LENGTH) + 1).tolist())


def beam_chains(scores, rng):
    """Greedy, a step at a time; and then again with a beam that is twice as wide, while the tokens last."""
    for width in (1, 2, 4, 8, 16):
        beam = [()]
        for _ in range(MAX_LENGTH):
            longer = [(*chain, step) for chain in beam for step in rng.permutation(len(scores.primitives)).tolist()]
            yield from (chain for chain in longer if chain not in scores.of)
            record, beam = beam[0], sorted(longer, key=lambda chain: -scores.of[chain][0])[:width]
            if record and scores.of[beam[0]][0] <= scores.of[record][0]:
                break


def optuna_chains(scores, rng):
    """TPE over the length, and the model and role of each step."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=int(rng.integers(2**31))))
    models = len(scores.ledger.models)
    while True:
        trial = study.ask()
        places = range(trial.suggest_int("length", 1, MAX_LENGTH))
        chain = tuple(
            trial.suggest_categorical(f"role {at}", range(len(scores.primitives) // models)) * models
            + trial.suggest_categorical(f"model {at}", range(models))
            for at in places
        )
        yield chain
        study.tell(trial, max(scores.of[chain[: at + 1]][0] for at in places))


def peer(chains, box, pairs, usd):
    """The workflow that a peer names, and what it spent."""
    scores = Scores(box, pairs)
    with scores.ledger.store:
        best = best_of(scores, usd, chains(scores, np.random.default_rng(box.seed)))
        return scores.workflow(best), scores.ledger.spent
