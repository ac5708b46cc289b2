"""Kills, a full disk, a second process and changed arguments. `KILLS=50 pytest` kills a whole search 50 times."""

import itertools
import multiprocessing
import os
import random
import resource
import shutil
import signal
import time
from functools import partial
from unittest import mock

import pytest
from toy_search import ROWS, charges, function_models, search

import moflow_nb as mf
from moflow_nb.evaluation.graders import Grader, resolve_grader
from moflow_nb.models.calls import Request
from moflow_nb.models.ledger import Ledger
from moflow_nb.models.store import Store

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
HIGHEST_PRICE = 0.02


def bill(folder):
    return charges(folder.with_suffix(".bill"))


def forked(work):
    process = multiprocessing.get_context("fork").Process(target=work)
    process.start()
    return process


def killed(work, seconds):
    """Whether the work was still going after this long."""
    process = forked(work)
    process.join(seconds)
    process.kill()
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed") / "run"
    return search(folder, parallel=4)


@pytest.mark.parametrize("parallel", [1, 64])
def test_the_result_does_not_depend_on_parallel_calls(parallel, undisturbed, tmp_path):
    result = search(tmp_path / "run", parallel=parallel)
    assert result.summary == undisturbed.summary and result.trace.to_json() == undisturbed.trace.to_json()


def test_nor_does_a_search_with_every_default_and_a_budget_that_binds(tmp_path):
    few, many = (
        mf.search(ROWS, function_models(tmp_path / "bill"), 0.4, run=f"run{parallel}", parallel=parallel)
        for parallel in (2, 64)
    )
    assert few.summary == many.summary and few.spent <= 0.4


def test_a_finished_run_makes_no_call(undisturbed):
    before = bill(undisturbed.folder)
    assert search(undisturbed.folder).summary == undisturbed.summary and bill(undisturbed.folder) == before


def test_a_finished_run_with_a_grader_of_the_users_makes_no_call(tmp_path):
    graders = [Grader("mine", lambda batch: resolve_grader("exact").grade(batch)) for _ in range(2)]
    first, again = (search(tmp_path / "run", 0.3, grader=grader) for grader in graders)
    assert first.summary == again.summary and sum(bill(first.folder)) == pytest.approx(first.spent)


def test_a_killed_search_resumes_to_the_same_result(undisturbed, tmp_path):
    start = time.monotonic()
    search(tmp_path / "timed", parallel=4)
    duration, moments = time.monotonic() - start, random.Random(0)
    kills, total = int(os.environ.get("KILLS", 4)), 0
    while total < kills:
        folder, here = tmp_path / f"run{total}", 0
        for moment in sorted(moments.uniform(0, duration) for _ in range(min(5, kills - total))):
            here += killed(lambda folder=folder: search(folder, parallel=4), moment)
            if bill(folder):
                assert mf.load(folder).spent >= sum(bill(folder)) - 1e-9
        result, total = search(folder, parallel=4), total + here
        assert result.front == undisturbed.front and result.trace.to_json() == undisturbed.trace.to_json()
        assert len(bill(folder)) <= len(bill(undisturbed.folder)) + 4 * here
        assert sum(bill(folder)) - 1e-9 <= result.spent <= undisturbed.spent + 4 * here * HIGHEST_PRICE + 1e-9


def test_the_budget_holds_through_50_kills_among_64_calls(tmp_path):
    folder, budget, moments = tmp_path / "run", 1.0, random.Random(0)

    def buy():
        small = function_models(folder.with_suffix(".bill"))[0]
        with Store(folder) as store:
            ledger = Ledger({"small": small}, store, budget=budget, parallel=64)
            for start in range(0, 1100, 100):
                ledger.fetch([Request("small", (("user", f"Say {start + number}"),)) for number in range(100)])

    for _ in range(50):
        calls, while_starting, process = len(bill(folder)), moments.random() < 0.3, forked(buy)
        while not while_starting and len(bill(folder)) == calls and process.is_alive():
            time.sleep(0.001)
        time.sleep(moments.uniform(0, 0.01))
        process.kill()
        process.join()
        with Store(folder) as store:
            assert sum(bill(folder)) - 1e-9 <= store.spent <= budget
            kept = sum(tally[0] for tally in store.tally().values())
    assert len(bill(folder)) > kept  # some calls were caught in flight
    buy()
    with Store(folder) as store:
        assert sum(bill(folder)) - 1e-9 <= store.spent == pytest.approx(budget)


@pytest.mark.parametrize("room", [0, 30_000, 400_000])
def test_a_full_disk_stops_the_run_and_it_resumes(room, undisturbed, tmp_path):
    folder = tmp_path / "run"

    def cramped():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(mf.MoflowError, match="disk full"):
            search(folder, parallel=4)

    assert not killed(cramped, 120)
    if bill(folder):
        assert mf.load(folder).spent >= sum(bill(folder)) - 1e-9
    result = search(folder, parallel=4)
    assert result.front == undisturbed.front and len(bill(folder)) <= len(bill(undisturbed.folder)) + 4


def test_a_second_process_may_read_but_not_search(undisturbed, tmp_path):
    folder, visits = tmp_path / "run", []

    def visit():
        assert mf.load(folder).spent > 0
        with pytest.raises(mf.MoflowError, match="Another search"):
            search(folder)

    result = search(folder, watch=lambda summary: visits or visits.append(killed(visit, 120)))
    assert visits == [False] and result.summary == undisturbed.summary


def test_an_interrupt_keeps_the_front_so_far(undisturbed, tmp_path):
    def interrupt(summary):
        if summary["front"]:
            raise KeyboardInterrupt

    stopped = search(tmp_path / "run", watch=interrupt)
    assert stopped.front and not stopped.summary["finished"]
    assert search(tmp_path / "run").summary == undisturbed.summary


def test_raising_the_budget_goes_on_and_pays_for_no_call_twice(tmp_path):
    first = search(tmp_path / "run", 0.15)
    second = search(tmp_path / "run", 0.6)
    assert first.spent <= 0.15 < second.spent <= 0.6 and sum(bill(second.folder)) == pytest.approx(second.spent)
    with Store(second.folder, write=False) as store:
        assert sum(tally[0] for tally in store.tally().values()) == len(bill(second.folder))


@pytest.fixture
def copied(undisturbed, tmp_path):
    return shutil.copytree(undisturbed.folder, tmp_path / "run")


def test_a_finished_run_that_is_continued_and_killed_keeps_its_result(tmp_path):
    def stored(folder):
        result = mf.load(folder)
        return (
            result.summary | {"spent": 0},
            result.trace.to_json(),
            result.tried.drop(columns="pays_after_uses").to_json(),
        )

    def die_at_write(folder, count):
        writing, writes = Store._writing, itertools.count(1)

        def fatal(store, *arguments, **options):
            return os._exit(9) if next(writes) == count else writing(store, *arguments, **options)

        Store._writing = fatal
        search(folder, 0.6, parallel=1)

    before = stored(search(tmp_path / "first", 0.15).folder)
    with mock.patch.object(Store, "_writing", autospec=True, side_effect=Store._writing) as writes:
        search(shutil.copytree(tmp_path / "first", tmp_path / "whole"), 0.6, parallel=1)
    last = writes.call_count
    for count in {last, *random.Random(0).sample(range(1, last), int(os.environ.get("KILLS", 2)))}:
        folder = shutil.copytree(tmp_path / "first", tmp_path / f"run{count}")
        (process := forked(partial(die_at_write, folder, count))).join()
        assert process.exitcode == 9 and stored(folder) == before
    assert search(folder, 0.6).front == mf.load(folder).front and mf.load(folder).summary["budget"] == 0.6


def test_other_targets_or_another_grader_score_the_stored_replies_afresh(copied):
    for change in [{"rows": [row | {"target": "none"} for row in ROWS]}, {"grader": lambda answer, target: 0}]:
        result = search(copied, **change)
        assert all(
            entry["objectives"]["accuracy"] < 0.2 and not entry["held_out"].get("accuracy") for entry in result.front
        )
        assert mf.load(copied).front == result.front


def test_other_models_leave_no_trace_of_the_old_ones(copied):
    result = search(copied, models=slice(2))
    assert "large" not in str([result.front, result.baselines, result.trace.to_json()])


def test_a_budget_below_what_is_spent_leaves_the_result_alone(copied, undisturbed):
    with pytest.raises(mf.MoflowError, match="already spent"):
        search(copied, undisturbed.spent / 2)
    assert mf.load(copied).summary == undisturbed.summary


def test_a_budget_that_earlier_work_used_up_buys_nothing(copied, undisturbed):
    rows = [{"input": f"Say {number}", "target": str(number)} for number in range(100, 130)]
    with pytest.raises(mf.MoflowError, match="budget"):
        search(copied, undisturbed.spent, rows)
    assert not bill(copied) and mf.load(copied).front == undisturbed.front
