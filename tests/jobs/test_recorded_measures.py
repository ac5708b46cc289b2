import re

import pytest

from benchmarks import voting


def test_accuracy_votes_and_consistency_agree_with_the_published_table_and_a_count(shared_data):
    ((setting, ours),) = voting.run(quick=True).iterrows()
    table = (shared_data / "cruxeval_samples" / "SOURCE.md").read_text("utf-8")
    accuracy, vote = map(float, re.search(setting.replace("/", r" \| ") + r" \| ([\d.]+) \| ([\d.]+)", table).groups())
    assert ours["accuracy"] == pytest.approx(accuracy, abs=0.051)
    assert ours["vote of 10"] == pytest.approx(vote, abs=0.5)
    assert ours["consistency"] == pytest.approx(ours["consistency, counted"])
