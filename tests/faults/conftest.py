import pytest

from moflow_nb.models import ledger


@pytest.fixture(autouse=True)
def short_rests_in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.setattr(ledger, "FIRST_REST", 0.002)
    monkeypatch.setattr(ledger, "LONGEST_REST", 0.01)
    monkeypatch.chdir(tmp_path)
