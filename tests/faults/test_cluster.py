"""Searches on a real Dask cluster of two processes on loopback, and on a standard pool of processes."""

import os
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from chat_server import BAD_KEY, PRICE, SERVER_ERROR, ChatServer
from toy_search import OPTIONS, ROWS, charges, function_models, search

import moflow_nb as mf
from moflow_nb.evaluation.graders import resolve_grader
from moflow_nb.evaluation.replies import Order, ReplyTable
from moflow_nb.models.calls import Request
from moflow_nb.models.ledger import Ledger, workers
from moflow_nb.models.providers import SET_UP_ATTEMPTS, LiteLLMModel
from moflow_nb.workflows import code
from moflow_nb.workflows.examples import Example

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    with distributed.Client(n_workers=2, threads_per_worker=4, host="127.0.0.1", dashboard_address=None) as client:
        yield client


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return search(tmp_path_factory.mktemp("alone") / "run")


def dying(model, bill, after):
    """The model, but once this many calls are billed, one of them kills its process before it replies."""

    def reply(messages):
        text = model.function(messages)
        if len(charges(bill)) >= after and not (mark := bill.with_suffix(".died")).exists():
            mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return text

    return mf.function_model(reply, name=model.name, price=model.price, timed=False)


def test_a_search_by_the_schedulers_address_equals_one_process(client, alone, tmp_path):
    assert search(tmp_path / "run", scheduler=client.scheduler.address).summary == alone.summary


def test_sandboxed_grading_runs_on_the_workers(client, monkeypatch):
    monkeypatch.setattr(code, "run_python", None)  # so that it cannot run in this process
    coder = mf.function_model(lambda messages: "def twice(x):\n    return 2 + x", name="coder")
    tests = [f"assert twice({x}) == {2 * x}" for x in (2, 3)]
    examples = [Example(f"Write twice ({test})", tests=test, visible_tests=(test,)) for test in tests]
    with workers(client) as executor:
        table = ReplyTable(examples, Ledger({"coder": coder}, executor=executor), resolve_grader("tests"))
        table.buy([Order(workflow := mf.Workflow((mf.Step("coder"),)), range(2))])
    lead = table.outcome(workflow).lead
    assert lead.score.tolist() == [1, 0] and lead.passes.tolist() == [True, False]


def test_litellm_faults_on_a_worker_are_sorted_as_at_home(client):
    with ChatServer(faults=[SERVER_ERROR, *[BAD_KEY] * SET_UP_ATTEMPTS]) as server, workers(client) as executor:
        model = LiteLLMModel("m", api_base=server.url, price=mf.Price(**PRICE))
        ledger, request = Ledger({"m": model}, executor=executor), Request("m", (("user", "42"),))
        with pytest.raises(mf.MoflowError, match="Incorrect API key"):
            ledger.fetch([request])
        assert ledger.fetch([request])[0].reply.text == "42" and ledger.spent == pytest.approx(server.billed)


def test_a_killed_worker_changes_no_result_and_its_calls_are_counted(client, alone, tmp_path):
    bill = tmp_path / "bill"
    models = [dying(model, bill, after=40) for model in function_models(bill)]
    result = mf.search(ROWS, models, 100.0, run="run", executor=client, **OPTIONS)
    assert result.front == alone.front and alone.spent < sum(charges(bill)) <= result.spent + 1e-9


def test_a_call_that_dask_would_rerun_does_not_pass_the_budget(client, tmp_path):
    bill = tmp_path / "bill"
    small = dying(function_models(bill)[0], bill, after=5)
    with workers(client.get_executor()) as executor:
        ledger = Ledger({"small": small}, budget=0.03, executor=executor)
        ledger.fetch([Request("small", (("user", f"Say {number}"),)) for number in range(40)])
    assert bill.with_suffix(".died").exists() and sum(charges(bill)) - 1e-9 <= ledger.spent <= 0.03


def test_a_lost_scheduler_stops_the_run_and_it_resumes(alone, tmp_path):
    here = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, **here) as cluster,
        distributed.Client(cluster.scheduler_address, timeout=5) as own,
        pytest.raises(mf.MoflowError, match="workers were lost"),
    ):
        search(tmp_path / "run", executor=own, watch=lambda summary: cluster.close())
    assert search(tmp_path / "run").front == alone.front


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_broken_pool_of_processes_stops_the_run_and_it_resumes(alone, tmp_path):
    def kill_a_worker(summary):
        pool.submit(os._exit, 1).exception()

    with ProcessPoolExecutor(1, get_context("fork")) as pool, pytest.raises(mf.MoflowError, match="workers were lost"):
        pool.submit(int).result()  # forks now, so that the worker does not inherit the run's lock
        search(tmp_path / "run", executor=pool, watch=lambda summary: pool._broken or kill_a_worker(summary))
    assert search(tmp_path / "run").front == alone.front


@pytest.mark.parametrize("options", [{"executor": "dask"}, {"scheduler": "smoke://"}, {"parallel": 0}])
def test_a_wrong_option_is_refused_before_any_call(options, tmp_path):
    with pytest.raises(mf.MoflowError, match=next(iter(options))):
        search(tmp_path / "run", **options)
    assert not charges(tmp_path / "run.bill")
