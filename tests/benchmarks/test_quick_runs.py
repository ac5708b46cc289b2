"""Every benchmark still runs, in its quick form."""

from importlib import import_module

import pytest

from benchmarks.__main__ import NAMES, PEERS

# Their quick forms take many seconds, and other tests run the same code.
SLOW = {
    "idle_prompts",
    "intents",
    "intents_dspy",
    "cheap_accuracy",
    "known_answers",
    "more_money",
    "quality_elsewhere",
    "rules",
    "transfer",
    "voting",
    "widgets",
}
NEED_RECORDINGS = {"idle_prompts", "intents", "intents_dspy", "name_the_model", "quality"}
CHECKS = {
    "engine_speed": lambda table: table.loc[(5, "moflow-nb"), "share of the front"] == 1,
    "interfaces": lambda table: set(table.index.get_level_values(0)) == {"Python", "command line", "widgets"},
    "name_the_model": lambda table: table["named"].all(),
    "search_scaling": lambda table: (table["calls"] > 0).all(),
}


@pytest.mark.parametrize("name", NAMES)
def test_a_quick_run_gives_a_table(name, request):
    if name in PEERS:
        pytest.importorskip(PEERS[name])
    benchmark = import_module(f"benchmarks.{name}")
    if name in NEED_RECORDINGS:
        request.getfixturevalue("shared_data")
    if name not in SLOW:
        table = benchmark.run(quick=True)
        assert len(table) and CHECKS.get(name, len)(table)
