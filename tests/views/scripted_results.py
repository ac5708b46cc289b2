"""Results of scripted models that strain a view: long names, a program, long roles and many examples."""

from dataclasses import replace

from simulated import Doubler, doubling_rows

import moflow_nb as mf
from moflow_nb.workflows.worked import Worked

ROLE = "Read the <whole> question, and double its number.\n" + "Never guess, and never round. " * 60
LONG = "a_provider/a_model_with_a_very_long_name_and_no_space_in_it_2030_01_01"
QUIET = {"progress": False, "proposer": False}


def models():
    return [Doubler("small", 0.75, mf.Price(0.1, 0.4)), Doubler(LONG, 0.9, mf.Price(3, 12))]


def searched(folder):
    lines = (f"{row['input']},{row['target']}\n" for row in doubling_rows(150))
    (table := folder / "doubling.csv").write_text("input,target\n" + "".join(lines))
    return mf.search(table, models(), 0.1, run=folder / "run", worked=0, **QUIET)


def of_a_program(folder):
    def answer(row, ask):
        ask("rewrite", row["input"])
        return ask("reply", row["input"])

    examples = tuple(Worked(f"Double {n}.", f"Answer: {2 * n}") for n in range(1000, 1200))
    first = mf.Step("small", name="rewrite", role=ROLE)
    own = mf.Workflow((first, replace(first, model=LONG, name="reply", examples=examples, nearest=2)), program=True)
    options = {"program": answer, "include": own, "objectives": ["accuracy", "cost"], "worked": 0}
    return mf.search(doubling_rows(60), models(), 0.5, run=folder / "run", **options, **QUIET)


def reconstructed(folder):
    def model(name, change):
        return mf.function_model(
            lambda chat: change(chat[-1]["content"].split("\n")[-1]), name=name, price=mf.Price(1, 1)
        )

    both = [model("sorter", lambda text: " ".join(sorted(text.split()))), model("halver", lambda text: text[::2])]
    inputs = [f"the {n} <quick> foxes jump over {'x' * 90} dog{n}" for n in range(30)]
    pairs = [{"input": text, "output": " ".join(sorted(text.split()))[::2] + " signed"} for text in inputs]
    options = {"max_length": 2, "primitives": [], "propose": False, "progress": False}
    return mf.reconstruct(pairs, both, 0.2, run=folder / "run", **options)
