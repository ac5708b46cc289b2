"""`program=`, as a user meets it. The models are scripted."""

import asyncio
import contextvars
import json
import re
import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from decimal import Decimal

import pandas as pd
import pytest
from chat_server import ChatServer

import moflow_nb as mf
from moflow_nb.front_ends.cli import main
from moflow_nb.models.calls import Reply
from moflow_nb.models.errors import MoflowError
from moflow_nb.workflows.worked import Worked

ROWS = [{"input": f"order {number}", "target": str(2 * number), "shop": f"shop{number % 3}"} for number in range(60)]
USD, SECONDS = {"small": 0.001, "big": 0.02}, {"small": 0.5, "big": 2.0}
PLAIN = {"objectives": ["accuracy", "cost"], "progress": False, "proposer": False, "worked": 0}


def reply_of(model, text):
    """Either model can find a number. Only the big one can double those that are even."""
    if not (asked := re.match(r"(Find|Double)\D*(\d+)", text)):
        return "Score: 1"
    number = int(asked[2])
    return str(number if asked[1] == "Find" else 2 * number if model == "big" or number % 2 else -1)


class Shop:
    """Two models that note every call, and a folder to search in."""

    def __init__(self, folder):
        self.folder, self.calls = folder, []
        self.models = [mf.function_model(self.model(name), name=name, price=mf.Price(0, 0, USD[name])) for name in USD]

    def model(self, name):
        def reply(messages):
            self.calls.append((name, tuple((each["role"], each["content"]) for each in messages)))
            return Reply(reply_of(name, messages[-1]["content"]), 5, 1, SECONDS[name])

        return reply

    @property
    def billed(self):
        return pytest.approx(sum(USD[name] for name, _ in self.calls))

    def search(self, program, budget=3, rows=ROWS, **options):
        return mf.search(rows, self.models, budget, program=program, **{"run": self.folder} | PLAIN | options)

    def flow(self, program, **models):
        steps = tuple(mf.Step(model, name) for name, model in models.items())
        return mf.Flow(mf.Workflow(steps, program=True), self.models, program=program)


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "run")


def answer(row, ask):
    return ask("double", "Double " + ask("find", f"Find the number in {row['input']}"))


def models_of(flow):
    return [(step.name, step.model) for step in flow.workflow.steps]


BEST = [("find", "small"), ("double", "big")]


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("run"))
    result = shop.search(answer, objectives=["accuracy", "cost", "latency"])
    return result, list(shop.calls), shop


def test_each_name_is_a_step_with_its_own_model(searched):
    result, _, _ = searched
    assert models_of(result.pick(accuracy=0.8, cost=0.2)) == BEST
    assert all([name for name, _ in models_of(flow)] == ["find", "double"] for flow in result)


def test_a_call_is_paid_for_once_and_sent_as_written(searched):
    result, calls, _ = searched
    assert len(set(calls)) == len(calls) and result.spent == pytest.approx(sum(USD[name] for name, _ in calls))
    assert all(re.fullmatch(r"Find the number in order \d+|Double \d+", text) for _, ((_, text),) in calls)


def test_cost_and_latency_count_every_call(searched):
    flow = searched[0].pick(accuracy=0.8, cost=0.2)
    for figures, within in [(flow.held_out, 1e-6), (flow.objectives, 0.1)]:
        assert (figures["cost"], figures["latency"]) == pytest.approx((0.021, 2.5), rel=within)
    run = flow("order 100")
    assert (run.answer, run.cost, run.seconds, run.steps) == ("200", pytest.approx(0.021), 2.5, ("find", "double"))


def test_outputs_and_tried(searched):
    result, _, _ = searched
    rows = result.outputs(result.pick(accuracy=0.8, cost=0.2))
    assert set(rows["split"]) == {"search", "held out"} and (rows["output"] == rows["target"]).all()
    assert (rows["input"] == "order " + rows["reply_1"]).all() and set(rows["model_2"]) == {"big"}
    assert rows["cost"].to_numpy() == pytest.approx(0.021)
    assert result.tried["workflow"].is_unique and "find: small → double: big" in set(result.tried["workflow"])


def test_reprice(searched):
    cheaper = searched[0].reprice({"big": mf.Price(0, 0, 0.005)})
    flow = next(flow for flow in cheaper if models_of(flow) == BEST)
    assert flow.held_out["cost"] == pytest.approx(0.006) == flow("order 8").cost


def test_a_saved_workflow_names_no_code_and_serves_with_its_program(searched, tmp_path):
    result, _, shop = searched
    result.pick(accuracy=0.8, cost=0.2).save(file := tmp_path / "flow.yaml")
    assert "test_programs" not in file.read_text() and "Double" not in file.read_text()
    flow = mf.load(file, models=shop.models, program=answer)
    assert models_of(flow) == BEST and flow("order 4").answer == "8"
    assert mf.load(result.folder, models=shop.models, program=answer).pick(accuracy=1)("order 4").answer == "8"
    with pytest.raises(MoflowError, match="program="):
        mf.load(file, models=shop.models)("order 4")


def test_acall_leaves_the_event_loop_free(shop):
    both_in = threading.Barrier(2, timeout=60)
    flow = shop.flow(lambda row, ask: (both_in.wait(), answer(row, ask))[1], find="small", double="big")

    async def serve():
        return await asyncio.gather(flow.acall("order 1"), flow.acall({"input": "order 2"}))

    assert [run.answer for run in asyncio.run(serve())] == ["2", "4"]


def test_rescore_with_new_rows_and_a_swap(searched, tmp_path):
    result, _, shop = searched
    rows = [{"input": f"order {number}", "target": str(2 * number)} for number in range(100, 120)]
    again = result.rescore(rows, budget=2, run=tmp_path / "again")
    assert again.pick(accuracy=1).objectives["accuracy"] == 1 and again.pick(accuracy=1)("order 6").answer == "12"
    assert len(again.outputs(again.pick(accuracy=1))) == 20
    worse = result.rescore(rows, budget=2, swap={"big": shop.models[0]}, run=tmp_path / "worse")
    assert [flow.objectives["accuracy"] for flow in worse] == [0.5]
    with pytest.raises(MoflowError, match="`program`"):
        mf.load(result.folder, models=shop.models).rescore(rows, budget=2, run=tmp_path / "none")


def test_refine_and_start_from(shop, tmp_path):
    first = shop.search(answer, 0.5)
    refined = first.refine(2, accuracy=0.8, cost=0.2)
    assert models_of(refined.pick(accuracy=0.8, cost=0.2)) == BEST and refined.spent == shop.billed
    assert len(set(shop.calls)) == len(shop.calls) and refined[0]("order 3").answer == "6"
    later = shop.search(answer, start_from=refined, run=tmp_path / "later")
    assert models_of(later.pick(accuracy=0.8, cost=0.2)) == BEST


def test_included_steps_are_matched_by_name(shop):
    own = mf.Workflow((mf.Step("small", "double"), mf.Step("big", "find")), program=True)
    assert own != mf.Workflow((mf.Step("small", "find"), mf.Step("big", "double")), program=True)
    result = shop.search(answer, include=own)
    steps = result.summary["details"]["baseline"]["steps"]
    assert [(step["name"], step["model"]) for step in steps] == [("find", "big"), ("double", "small")]
    assert models_of(result.pick(accuracy=0.8, cost=0.2)) == BEST
    assert result.pick(accuracy=0.8, cost=0.2).held_out["accuracy"] == 1 and result.tried["workflow"].is_unique


def test_all_defaults(shop):
    result = mf.search(ROWS, shop.models, 5, program=answer, run=shop.folder, progress=False)
    assert result.pick(accuracy=1)("order 70").answer == "140" and result.spent <= 5


def test_a_branch_that_is_taken_late_or_never(shop):
    def checked(row, ask):
        if row["input"] == "no such order":
            return ask("never", "Find 0")
        said = ask("double", f"Double {row['input']}")
        return ask("mend", f"Double it again: {row['input']}") if said == "-1" else said

    result = shop.search(checked)
    assert all([name for name, _ in models_of(flow)] == ["double", "mend"] for flow in result)
    flow = result.pick(accuracy=0.7, cost=0.3)
    assert models_of(flow) == [("double", "small"), ("mend", "big")] and flow("no such order").answer == "0"
    assert [run.cost for run in flow.map(["order 1", "order 2"])] == pytest.approx([0.001, 0.021])


@pytest.mark.parametrize("rare", ["order 7", "order 20", "order 33", "order 58"])
def test_a_name_that_one_row_asks_is_in_every_entry(shop, rare):
    def program(row, ask):
        return ask("rare", f"Double {rare}") if row["input"] == rare else answer(row, ask)

    result = shop.search(program)
    met = any(messages[-1][1] == f"Double {rare}" for _, messages in shop.calls)
    assert all({name for name, _ in models_of(flow)} == {"find", "double", *["rare"] * met} for flow in result)
    assert all(len(result.outputs(flow)) for flow in result) and result.tried["workflow"].is_unique
    assert result.pick(accuracy=1).held_out["accuracy"] == 1


def test_asking_the_same_again_is_a_new_sample(shop):
    run = shop.flow(lambda row, ask: [ask("find", "Find 1") for _ in range(3)], find="small")("x")
    assert (run.output, run.cost, len(shop.calls)) == ('["1", "1", "1"]', pytest.approx(0.003), 3)


@pytest.mark.parametrize(("returned", "output"), [(4, "4"), (Decimal("4.5"), "4.5"), ({"é": 1}, '{"é": 1}')])
def test_what_a_program_returns_becomes_text(shop, returned, output):
    assert shop.flow(lambda row, ask: returned, find="small")("x").output == output


def test_chat_messages_arrive_as_written_and_gain_a_steps_instruction_and_examples(shop):
    chat = (("system", "Be exact."), ("user", "Find 1"), ("assistant", "1"), ("user", "Find 2"))

    def program(row, ask):
        return ask("find", [{"role": role, "content": content} for role, content in chat])

    shop.flow(program, find="small")("x")
    taught = mf.Step("small", "find", "Use digits.", examples=(Worked("Find 9", "9"),))
    mf.Flow(mf.Workflow((taught,), program=True), shop.models, program=program)("x")
    added = ("system", "Be exact.\n\nUse digits."), ("user", "Find 9"), ("assistant", "9")
    assert [messages for _, messages in shop.calls] == [chat, added + chat[1:]]


@pytest.mark.parametrize("prompt", [None, 7, [], ["ab"], {"role": "user"}, [{"role": "user", "content": [1]}]])
def test_a_prompt_that_is_not_text_or_a_chat_is_named(shop, prompt):
    with pytest.raises(MoflowError, match="ask takes text, or chat messages"):
        shop.flow(lambda row, ask: ask("find", prompt), find="small")("x")


def test_a_sqlite_connection_and_the_callers_context_serve_every_row(shop):
    (tenant := contextvars.ContextVar("tenant")).set(3)
    with closing(sqlite3.connect(":memory:")) as db:

        def program(row, ask):
            (number,) = db.execute("SELECT ? + ? - 3", (ask("find", f"Find {row['input']}"), tenant.get())).fetchone()
            return ask("double", f"Double {number}")

        assert models_of(shop.search(program).pick(accuracy=0.8, cost=0.2)) == BEST


def test_asking_from_a_thread_pool(shop):
    def program(row, ask):
        with ThreadPoolExecutor(3) as pool:
            found = list(pool.map(lambda way: ask("find", f"Find {way}: {row['input']}"), "abc"))
        return ask("double", f"Double {found[0]}")

    flow = (result := shop.search(program)).pick(accuracy=0.8, cost=0.2)
    assert models_of(flow) == BEST and flow.held_out["cost"] == pytest.approx(0.023) and result.spent == shop.billed


def test_asking_inside_the_programs_own_event_loop(shop):
    async def inner(row, ask):
        return answer(row, ask)

    flow = shop.flow(lambda row, ask: asyncio.run(inner(row, ask)), find="small", double="big")
    assert [run.answer for run in flow.map(["order 1", "order 2"])] == ["2", "4"]


def test_with_one_call_at_a_time_a_row_ends_before_the_next_begins(shop):
    lock = threading.Lock()

    def program(row, ask):
        assert lock.acquire(blocking=False)
        try:
            return answer(row, ask)
        finally:
            lock.release()

    assert models_of(shop.search(program, parallel=1).pick(accuracy=0.8, cost=0.2)) == BEST


@pytest.mark.parametrize("caught", [Exception, BaseException])
@pytest.mark.parametrize("threaded", [False, True])
def test_a_retry_loop_cannot_swallow_the_end_of_the_budget(shop, caught, threaded):
    def stubborn(row, ask):
        for _ in range(5):
            with suppress(caught), ThreadPoolExecutor(1) as pool:
                return pool.submit(answer, row, ask).result() if threaded else answer(row, ask)
        return "gave up"

    runs = shop.flow(stubborn, find="small", double="big").map(["order 1", "order 2", "order 3"], budget=0.03)
    assert [run.output for run in runs] == ["2", "", ""] and all("budget" in run.failure for run in runs[1:])
    assert len(shop.calls) <= 4


@pytest.mark.parametrize("threaded", [False, True])
def test_an_outage_is_never_the_programs_to_catch(shop, threaded):
    def down(messages):
        raise ConnectionError("the server is down")

    def forgiving(row, ask):
        with suppress(BaseException), ThreadPoolExecutor(1) as pool:
            return pool.submit(answer, row, ask).result() if threaded else answer(row, ask)
        return "0"

    shop.models = [mf.function_model(down, name="small", price=mf.Price(0, 0, 0.001))]
    with pytest.raises(ConnectionError):
        shop.search(forgiving)


def test_row_holds_the_other_columns_and_never_the_target(shop):
    seen = []

    def program(row, ask):
        seen.append(dict(row))
        row.clear()
        return answer(seen[-1], ask)

    table = pd.DataFrame(ROWS).rename(columns={"input": "Subject", "target": "twice"})
    result = shop.search(program, rows=table, input="Re: {Subject}", target="twice")
    assert {frozenset(row) for row in seen} == {frozenset({"input", "Subject", "shop"})}
    assert all(row["input"] == f"Re: {row['Subject']}" for row in seen)
    result[0](ROWS[4])
    assert seen[-1] == {"input": "order 4", "shop": "shop1"}


def test_a_program_gets_a_chats_system_message_in_service_as_in_the_search(shop):
    seen, rows = [], [{"system": "Be exact.", "input": row["input"], "target": row["target"]} for row in ROWS]
    flow = shop.search(lambda row, ask: seen.append(row) or answer(row, ask), rows=rows)[0]
    searched_on = list(seen)
    flow.map(rows)
    assert all(row in seen[len(searched_on) :] and "Be exact." in row["input"] for row in searched_on)


def test_an_exception_stops_the_run_with_its_traceback_and_row_and_loses_nothing(shop):
    open_rows, broken = Counter(), True

    def program(row, ask):
        open_rows[row["input"]] += 1
        try:
            number = ask("find", f"Find {row['input']}")
            if broken and len(shop.calls) > 30 and int(number) % 2:
                return {}["missing"]
            return ask("double", f"Double {number}")
        finally:
            open_rows[row["input"]] -= 1

    with pytest.raises(MoflowError) as raised:
        shop.search(program)
    told = r"""(?s)row (\d+) \('order (\d+)'\).*in program\n +return \{\}\["missing"\].*KeyError: 'missing'"""
    place, number = re.search(told, str(raised.value)).groups()
    assert int(place) == int(number) + 1 and isinstance(raised.value.__cause__, KeyError)
    assert not +open_rows  # the other rows' `finally` blocks have run
    broken = False
    assert shop.search(program).spent == shop.billed and len(set(shop.calls)) == len(shop.calls)


def test_asking_without_end_meets_a_stated_limit(shop):
    def endless(row, ask):
        while True:
            with suppress(BaseException):
                ask("find", "Find 1")

    shop.models = shop.models[:1]
    with pytest.raises(MoflowError, match="'find' again after 200 calls"):
        shop.search(endless)
    assert len(shop.calls) == 200


def test_a_loop_that_only_the_small_model_cannot_leave_scores_nothing_there(shop):
    def until_sure(row, ask):
        while (said := ask("double", f"Double {row['input']}")) == "-1":
            pass
        return said

    result = shop.search(until_sure, 8)
    assert models_of(result.pick(accuracy=1)) == [("double", "big")] and result.spent == shop.billed


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (lambda row, ask: "4", "never calls `ask`"),
        (lambda row, ask: ask("find", "Find 1") and None, "returned None"),
        (lambda row: "4", "takes 1 positional argument"),
        (lambda row, ask: [ask(f"{row['input']}, {at}", "Find 1") for at in range(20)], "over 50 names"),
        (asyncio.sleep, "a plain function"),
        ("nowhere.py:answer", "no file 'nowhere.py'"),
    ],
)
def test_a_program_that_cannot_be_searched_says_why(shop, program, cause):
    with pytest.raises(MoflowError, match=cause):
        shop.search(program)


@pytest.mark.parametrize("budget", [0.15, 0.4, 1])
def test_the_budget_is_hard_however_often_a_program_asks(shop, budget):
    def thorough(row, ask):
        return [answer(row, ask) for _ in range(3)][-1]

    result = shop.search(thorough, budget)
    assert result.spent == shop.billed and result.spent <= budget and result.front


def test_map_spends_a_budget_on_whole_rows_and_goes_on_from_its_folder(shop):
    flow = shop.flow(lambda row, ask: [ask("find", f"Find {row['input']}") for _ in range(10)][-1], find="small")
    inputs = [row["input"] for row in ROWS]
    runs = flow.map(inputs, budget=0.2, run=shop.folder)
    assert len(shop.calls) <= 200 and [run.answer for run in runs[:18]] == [*map(str, range(18))]
    assert all("budget" in run.failure for run in runs[20:])
    assert [run.answer for run in flow.map(inputs, run=shop.folder)] == [*map(str, range(60))]
    assert len(shop.calls) == 600


@pytest.mark.parametrize("after", [1, 20, 150])
def test_an_interrupted_search_resumes_to_the_same_front_without_paying_twice(shop, tmp_path, after):
    countdown = iter(range(after, -10_000, -1))

    def program(row, ask):
        number = ask("find", f"Find the number in {row['input']}")
        if next(countdown) == 0:
            raise KeyboardInterrupt
        return ask("double", f"Double {number}")

    with suppress(KeyboardInterrupt):
        assert not shop.search(program).summary["finished"]
    resumed, unbroken = shop.search(program), Shop(tmp_path / "unbroken")
    assert resumed.front == unbroken.search(answer).front and sorted(shop.calls) == sorted(unbroken.calls)


def test_an_edited_program_is_searched_anew_in_the_same_folder(shop):
    shop.search(answer, 6, minutes=5)

    def edited(row, ask):
        return ask("double", f"Double, please: {row['input']}")

    edited.__qualname__ = answer.__qualname__
    assert models_of(shop.search(edited, 6, minutes=5).pick(accuracy=1)) == [("double", "big")]


def test_a_function_grades_a_program_by_its_row(shop):
    def twice(output, row):
        return output == str(2 * int(row["input"].split()[1])), f"from {row['shop']}"

    rows = [{"input": row["input"], "shop": row["shop"]} for row in ROWS]
    flow = (result := shop.search(answer, rows=rows, grader=twice)).pick(accuracy=0.8, cost=0.2)
    assert models_of(flow) == BEST and result.outputs(flow)["feedback"].str.startswith("from shop").all()


def test_a_rubric_grades_a_program_from_the_budget_and_adds_nothing_to_its_cost(shop):
    def judge(messages):
        shop.calls.append(("small", messages))
        return "Score: 0/10" if '"-1"' in messages[-1]["content"] else "Score: 10/10"

    shop.models.append(mf.function_model(judge, price=mf.Price(0, 0, USD["small"])))
    result = shop.search(answer, rows=[row["input"] for row in ROWS], rubric="Doubled.", grader="judge:judge")
    flow = result.pick(accuracy=0.8, cost=0.2)
    assert flow.held_out["accuracy"] == 1 and flow.held_out["cost"] <= 0.021 + 1e-9 and result.spent == shop.billed


def test_a_program_in_a_notebook_cell_is_searched_and_its_traceback_shows_its_line(shop):
    shell = pytest.importorskip("execnb.shell").CaptureShell()
    shell.user_ns["shop"] = shop
    shell.run("def cell(row, ask):\n    return ask('double', 'Double ' + row[column])")
    shell.run("column = 'typo'\ntry:\n    shop.search(cell)\nexcept ValueError as error:\n    told = str(error)")
    assert "row[column]" in shell.user_ns["told"] and "KeyError: 'typo'" in shell.user_ns["told"]
    shell.run("column = 'input'\nfound = shop.search(cell).pick(accuracy=1)")
    assert models_of(shell.user_ns["found"]) == [("double", "big")]


PIPELINE = """
from __future__ import annotations

from dataclasses import dataclass

from wording import DOUBLE

print("loading the index")


@dataclass
class Found:
    number: str


def answer(row, ask):
    print("working on", row["input"])
    assert "target" not in row
    return ask("double", DOUBLE + Found(ask("find", f"Find for {row['shop'][:4]}: {row['input']}")).number)


def broken(row, ask):
    return 1 / 0


if __name__ == "__main__":
    raise SystemExit("this is not run")
"""


def test_the_command_line(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # so that the path is put back
    (tmp_path / "code").mkdir()
    (tmp_path / "code" / "pipeline.py").write_text(PIPELINE)
    (tmp_path / "code" / "wording.py").write_text("DOUBLE = 'Double '")
    pd.DataFrame(ROWS).to_csv("rows.csv", index=False)
    prices = {name: {"input_usd_per_mtok": 100 * usd, "output_usd_per_mtok": 100 * usd} for name, usd in USD.items()}
    (tmp_path / "prices.json").write_text(json.dumps(prices))

    def moflow(command, program=""):
        served = f" --api-base {server.url} --prices prices.json --program code/pipeline.py:{program}" * bool(program)
        code, (out, err) = main(f"{command}{served} --json".split()), capsys.readouterr()
        assert code in (0, 2) and not (code and out)
        return err if code else json.loads(out)

    with ChatServer(lambda body: reply_of(body["model"], body["messages"][-1]["content"]), prices=prices) as server:
        search = "search rows.csv --models small big --budget 0.1 --objectives accuracy cost --run found"
        assert "return 1 / 0" in moflow(search, "broken") and "does not define" in moflow(search, "absent")
        assert moflow(f"{search} --dry-run", "answer")["search_examples"] == 42 and not server.requests
        found, calls = moflow(search, "answer"), len(server.requests)
        assert found["spent"] == pytest.approx(server.billed)
        assert moflow(search, "answer")["front"] == found["front"] and len(server.requests) == calls
        entry = moflow("pick found --prefer accuracy=0.8 cost=0.2 --save flow.yaml")
        assert [(step["name"], step["model"]) for step in entry["workflow"]["steps"]] == BEST
        assert {"reply_1", "reply_2"} <= moflow("outputs found")[0].keys()
        assert [row["answer"] for row in moflow("run flow.yaml rows.csv", "answer")] == [row["target"] for row in ROWS]
        assert "--program" in moflow("run flow.yaml rows.csv")
        again = moflow("rescore found rows.csv --budget 0.1 --run again", "answer")
        assert max(entry["objectives"]["accuracy"] for entry in again["front"]) == 1


def test_a_programs_steps_are_tried_in_the_users_roles(shop):
    shop.search(answer, roles=["", "Be exact."])
    assert {messages[-1][1].split()[0] for _, messages in shop.calls if len(messages) > 1} == {"Find", "Double"}
