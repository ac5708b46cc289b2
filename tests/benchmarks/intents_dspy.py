"""DSPy on the rows, models, prices and minutes of intents.py.

Worked examples decide this task, so it runs the optimisers that choose them: LabeledFewShot, KNNFewShot, and then the
candidates of BootstrapFewShotWithRandomSearch until the time is up. It keeps the best on 48 validation rows. MIPROv2
is left out: it has a model write instructions in DSPy's field format first, which is long work on one thread.
DSPy does not choose models, so the time is split between the two that are worth it.

It is helped where these models would fail it: plain chat turns in place of its field markers, the labels in the
instruction and enforced by a schema, temperature 0, and short replies.
"""

import os
import time
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from itertools import count

os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")

import dspy
import numpy as np
import pandas as pd
from dspy.adapters.base import Prompt
from dspy.lm15 import Message
from ollama_server import MODELS

from benchmarks.intents import MINUTES, QUICK_MINUTES, read_rows, server, tested
from moflow_nb.models.providers import list_price
from moflow_nb.workflows.worked import terms_of
from moflow_nb.workflows.workflow import PROMPTS

SHARES = {MODELS[1]: 0.25, MODELS[2]: 0.75}  # of the time
VALIDATION_ROWS, DEMOS, NEAREST, MAX_TOKENS = 48, 24, (4, 8), 24


class PlainTurns(dspy.Adapter):
    def format(self, signature, demos, inputs):
        turns = [turn for demo in demos for turn in (Message.user(demo["input"]), Message.assistant(demo["target"]))]
        return Prompt((*turns, Message.user(inputs["input"])), signature.instructions)

    def parse(self, signature, completion):
        return {"target": completion.strip().strip('"')}


def tf_idf(texts):
    """An embedder with the terms of our own nearest rows."""
    holders = pd.DataFrame(map(terms_of, texts)).count()
    rarity = 1 + np.log((1 + len(texts)) / (1 + holders))

    def embed(some):
        vectors = pd.DataFrame(map(terms_of, some), columns=rarity.index).fillna(0).to_numpy() * rarity.to_numpy()
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)

    return dspy.Embedder(embed, caching=False)


def is_right(example, prediction, trace=None):
    return example.target == prediction.target


def candidates(student, train, validation):
    """Programs without end, each with its name."""
    yield f"LabeledFewShot, {DEMOS}", dspy.LabeledFewShot(DEMOS).compile(student, trainset=train)
    embedder = tf_idf([each.input for each in train])
    for k in NEAREST:
        optimiser = dspy.KNNFewShot(k, train, embedder, max_bootstrapped_demos=0, max_labeled_demos=k)
        yield f"KNNFewShot, {k}", optimiser.compile(student)
    for seed in count():
        optimiser = dspy.BootstrapFewShotWithRandomSearch(
            is_right, max_labeled_demos=DEMOS, num_candidate_programs=seed + 1, num_threads=1
        )
        # Its own evaluation cannot be stopped at a time limit. It gets one row, and `best_within` does the rest.
        program = optimiser.compile(student, trainset=train, valset=validation[:1], restrict=[seed])
        yield f"BootstrapFewShotWithRandomSearch, seed {seed}", program


def best_within(end, student, train, validation):
    """The score, name and program of the best candidate that met every validation row in time."""
    best = (-1, "none", None)
    for name, program in candidates(student, train, validation):
        wrong = 0
        for example in validation:
            if time.monotonic() > end and best[2]:
                return best
            wrong += not is_right(example, program(input=example.input))
            if (score := 1 - wrong / len(validation)) <= best[0]:
                break  # it can no longer win, so its time goes to the next
        else:
            best = (score, name, program)


def answer_of(program, lm, price):
    def answer(text):
        with dspy.context(lm=lm), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            label = program(input=text).target
        usage = lm.history[-1]["usage"]
        return label, price.of(usage["prompt_tokens"], usage["completion_tokens"])

    return answer


def run(quick=False):
    rows, test_rows = read_rows()
    examples, labels = [dspy.Example(row).with_inputs("input") for row in rows], sorted({row["target"] for row in rows})
    train, validation = examples[VALIDATION_ROWS:], examples[: 4 if quick else VALIDATION_ROWS]
    student = dspy.Predict(dspy.Signature("input -> target", PROMPTS["labels"].format(", ".join(labels))))
    form = {"type": "json_schema", "json_schema": {"name": "target", "schema": {"type": "string", "enum": labels}}}
    options = {"temperature": 0, "max_tokens": MAX_TOKENS, "response_format": form, "cache": False, "engine": "litellm"}
    found, table = {}, []
    with server(quick) as address, dspy.context(adapter=PlainTurns()):
        end = start = time.monotonic()
        for model, share in SHARES.items():
            lm = dspy.LM(model.replace("ollama/", "ollama_chat/"), api_base=address, **options)
            end += 60 * share * (QUICK_MINUTES if quick else MINUTES)
            with dspy.context(lm=lm), redirect_stdout(StringIO()), redirect_stderr(StringIO()):
                found[model] = lm, *best_within(end, student, train, validation)
        minutes = (time.monotonic() - start) / 60
        for model, (lm, score, name, program) in found.items():
            figures = tested(answer_of(program, lm, list_price(model)), test_rows[: 8 if quick else None])
            entry = {"method": "DSPy", "entry": f"{model.rpartition(':')[2].upper()} alone", "minutes": minutes}
            table.append(entry | {"workflow": name, "estimate": score, **figures})
    return pd.DataFrame(table)
