"""The two jobs whose runs release 0.1 left in tests/fixtures. What they ask must not change."""

import zlib

import moflow_nb as mf


def luck(*causes):
    return zlib.crc32(repr(causes).encode()) * 2654435761 % 2**32 / 2**32


def search(run, budget=0.25, asked=None):
    def model(name, skill, usd):
        def reply(messages):
            if asked is not None:
                asked.append((name, messages))
            number = int(messages[-1]["content"].split()[0])
            return f"Answer: {2 * number if luck(name, messages) < skill else name}"

        return mf.function_model(reply, name=name, price=mf.Price(0, 0, usd), timed=False)

    rows = [{"input": f"{n} doubled?", "target": 2 * n} for n in range(40)]
    models = [model("small", 0.6, 0.0005), model("large", 0.95, 0.003)]
    return mf.search(rows, models, budget, objectives=["accuracy", "cost"], proposer=False, run=run, progress=False)


def reconstruct(run, budget=0.2, asked=None):
    def model(name):
        def reply(messages):
            if asked is not None:
                asked.append((name, messages))
            task, _, rest = messages[-1]["content"].partition("\n\nPrevious reply:\n")
            return step(name, rest.partition("\n")[0] or task)

        return mf.function_model(reply, name=name, price=mf.Price(0, 0, 0.001), timed=False)

    def step(name, text):
        return " ".join(
            f"{name}{word}" if place % 2 or name == "a" else word for place, word in enumerate(text.split())
        )

    tasks = [f"red{n} green{n} blue{n} grey{n}" for n in range(10)]
    pairs = [{"input": task, "output": step("b", step("a", task))} for task in tasks]
    options = {"primitives": [], "propose": False, "max_length": 2, "run": run, "progress": False}
    return mf.reconstruct(pairs, [*map(model, "abc")], budget, **options)
