"""What a result says in a terminal, a notebook and a report, and what a job shows while it runs."""

import html
import io
import json
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import numpy as np
import pytest
import scripted_results
from playwright.sync_api import sync_playwright
from simulated import TWO, doublers, doubling_rows, short_searches  # noqa: F401

import moflow_nb as mf
from benchmarks.browser import CHROMIUM, OFFLINE
from moflow_nb.evaluation.entries import new_entry
from moflow_nb.evaluation.objectives import interval, mean_of
from moflow_nb.front_ends.cli import main
from moflow_nb.models.calls import CallError
from moflow_nb.results.lookup import baseline_in, gains
from moflow_nb.views.pages import as_text, rows_of

pytestmark = pytest.mark.usefixtures("short_searches")


@pytest.fixture(scope="module", params=["searched", "of_a_program", "reconstructed"])
def result(request, tmp_path_factory):
    found = getattr(scripted_results, request.param)(tmp_path_factory.mktemp("result"))
    found.report(found.folder / "report.html")
    return found


def words_in(page):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def test_the_terminal_the_notebook_and_the_report_say_the_same(result):
    lines = [" ".join(line.split()) for line in repr(result).splitlines()]
    assert lines[0].startswith("Most ") and any("Against the baseline, held out" in line for line in lines)
    for page in (result._repr_html_(), (result.folder / "report.html").read_text("utf-8")):
        assert not [line for line in lines if line not in words_in(page)]
        assert "<whole>" not in page and "<quick>" not in page


def test_a_mark_on_screen_is_the_index_in_code_and_at_the_command_line(result, capsys):
    table = repr(result).split("\n\n")[1].splitlines()[1:]
    assert len(table) >= len(result.front) > 1
    for line in table:
        mark = line.split()[0]
        entry = result.baselines[int(mark[1:])] if mark[0] == "b" else result[int(mark)].entry
        assert line.endswith(f"  {entry['label']}")
        assert main(["outputs", str(result.folder), "--entry", mark, "--json"]) == 0
        held_out = [row["cost"] for row in json.loads(capsys.readouterr().out) if row["split"] == "held out"]
        assert np.mean(held_out) == pytest.approx(entry["held_out"]["cost"])
    assert main(["pick", str(result.folder), "--prefer", "cost=1"]) == 0
    assert result[int(re.match(r"Workflow (\d+)", capsys.readouterr().out)[1])] is result.pick(cost=1)


def test_the_report_names_its_data_and_shows_rows_unless_told_not_to(result, tmp_path):
    page, details = words_in((result.folder / "report.html").read_text("utf-8")), result.summary["details"]
    assert re.search(r"Run on \d{4}-\d\d-\d\d", page) and re.search(r"\d+ were for the search, and \d+ were held", page)
    assert "Sample outputs of workflow 0" in page and str(result.folder) not in page
    if result.summary["job"] == "reconstruct":
        assert "The steps of workflow 0" in page and result.diff().caption in page
    elif result[0].workflow.program:
        assert "2 nearest of 200 examples" in page and " ".join(scripted_results.ROLE.split()) in page
    else:
        assert details["data"] == "doubling.csv" and "on doubling.csv" in page and "105 were for the search" in page
    assert main(["front", str(result.folder), "--report", str(tmp_path / "bare.html"), "--samples", "0"]) == 0
    rows, bare = result.outputs(0)["input"], words_in((tmp_path / "bare.html").read_text("utf-8"))
    assert any(text in page for text in rows) and not any(text in bare for text in rows)


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
@pytest.mark.xdist_group("reports")
def test_the_report_fits_a_phone_and_a_desktop(result):
    too_wide = """() => [document.documentElement, ...document.querySelectorAll('body *')]
        .filter(each => each.getBoundingClientRect().right > innerWidth
            || each.scrollWidth > each.clientWidth + 1 && each.clientWidth)
        .map(each => each.outerHTML.slice(0, 120))"""

    def check():
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE).new_page(offline=True)
            page.goto((result.folder / "report.html").as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            for width in (390, 1024, 1280):
                page.set_viewport_size({"width": width, "height": 800})
                assert page.evaluate(too_wide) == []
            assert page.evaluate("document.images.length && [...document.images].every(each => each.naturalWidth)")

    with ThreadPoolExecutor() as thread:  # JupyterLab's tests may hold this thread's Playwright
        thread.submit(check).result()


def checked(name, accuracy, cost, held_out):
    figures = {"accuracy": held_out, "cost": cost}
    entry = new_entry(mf.Workflow((mf.Step(name),)), {"accuracy": accuracy, "cost": cost}, 100)
    intervals = {"accuracy": [held_out - 0.03, held_out + 0.04], "cost": [cost, cost]}
    return entry | {"held_out": figures, "intervals": intervals, "held_out_examples": dict.fromkeys(figures, 50)}


def test_the_estimates_choose_the_leads_and_the_held_out_figures_are_reported():
    front = [checked("big", 0.9, 4e-3, 0.5), checked("near", 0.885, 1e-3, 0.7), checked("lucky", 0.8, 6.67e-7, 0.95)]
    baselines = [front[0], checked("plain", 0.7, 2e-3, 0.6)]
    summary = {"front": front, "baselines": baselines, "spent": 1, "budget": 2, "finished": True, "notes": []}
    text = as_text(summary | {"details": {"baseline": baselines[1]["workflow"]}})
    assert re.findall(r"^(\w.*): workflow (\w+)", text, re.M) == [
        ("Most accurate", "0"),
        ("Cheapest that is about as good", "1"),
        ("The baseline", "b1"),
    ]
    assert "accuracy -10.0 points (-15.0 to -5.0); adds $2 per 1,000 runs ($2 to $2)" in text
    assert "accuracy +10.0 points (+5.0 to +15.0); saves $1 per 1,000 runs ($1 to $1), or 50%" in text
    assert "$0.000667 " in text and "dollars per run" in text
    assert as_text(summary).startswith("Most accurate, and the best baseline: workflow 0")
    assert "Against" not in as_text(summary | {"baselines": []})


def test_a_gains_interval_covers_the_truth_as_often_as_it_says():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        pair = []
        for truth in (0.9, 0.7):
            scores = 1.0 * (rng.random(60) < truth)
            pair.append(checked("m", truth, 1, scores.mean()))
            pair[-1]["intervals"]["accuracy"] = interval("accuracy", mean_of(scores))
        low, high = map(float, re.search(r"\((\S+) to (\S+)\)", gains(*pair)).groups())
        covered.append(low <= 20 <= high)
    assert 0.91 < np.mean(covered) < 0.99


def test_new_prices_keep_a_baseline_that_they_beat(tmp_path):
    options = {"objectives": TWO, "worked": 0, "run": tmp_path, **scripted_results.QUIET}
    found = mf.search(doubling_rows(), doublers(), 0.02, include=mf.Workflow((mf.Step("small"),)), **options)
    cheaper = found.reprice({"small": mf.Price(100, 100)})
    assert "small" not in [entry["label"] for entry in cheaper.front]
    assert (
        baseline_in(cheaper.summary)["label"] == "small"
        and baseline_in(cheaper.summary) in rows_of(cheaper.summary).values()
    )
    assert baseline_in(cheaper.summary)["objectives"]["cost"] > 100 * baseline_in(found.summary)["objectives"]["cost"]


def search_watching(reply, folder, stream):
    model = mf.function_model(reply, name="m", price=mf.Price(0, 1000), max_tokens=100)
    options = {"objectives": TWO, "worked": 0, "operators": [], "roles": [""], "proposer": False, "parallel": 4}
    return mf.search(doubling_rows(40), [model], 20, run=folder, progress=stream, **options)


def test_progress_leaves_out_reservations_and_says_when_it_retries(tmp_path):
    calls, stream = count(), io.StringIO()

    def reply(messages):
        time.sleep(0.05)
        if (number := next(calls)) in (10, 11, 12, 13):
            raise CallError("Busy.", attempts=9)
        return str(2 * int(re.search(r"\d+", messages[-1]["content"])[0]) + number % 2)

    found = search_watching(reply, tmp_path, stream)
    lines = [line for line in stream.getvalue().split("\r") if line.strip()]
    spent = [float(re.search(r"spent \$(\S+) of \$20 in \S+, at most \S+ left", line)[1]) for line in lines]
    assert spent == sorted(spent) and 0 < spent[-1] <= found.spent + 1e-4
    assert any("retrying" in line for line in lines) and "retrying" not in lines[-1]


def test_progress_says_that_it_is_stopping_while_calls_are_in_flight(tmp_path):
    calls, stream, seen = count(), io.StringIO(), []

    def reply(messages):
        if next(calls) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            seen.append(any("stopping" in stream.getvalue() or time.sleep(0.02) for _ in range(1000)))
        return "2"

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            search_watching(reply, tmp_path, stream)
        assert seen == [True] and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
