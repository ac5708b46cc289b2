import gzip
import json

import pytest
import record_demo

from moflow_nb import read_recording
from moflow_nb.front_ends.demo import DATA


def prompts_in(folder):
    rows = map(json.loads, gzip.decompress((folder / "responses.jsonl.gz").read_bytes()).splitlines())
    return [(row["id"], row["model"], row["sample"], row["messages"], row["text"]) for row in rows]


@pytest.mark.parametrize(
    ("name", "record"), [("demo", record_demo.record_demo), ("demo_chain", record_demo.record_chain)]
)
def test_the_script_asks_what_the_shipped_recording_holds(name, record, tmp_path, monkeypatch):
    shipped = read_recording(DATA / name)
    replays = {model.name: model for model in shipped.models}
    for kind in ["LocalModel", "Remembering"]:
        monkeypatch.setattr(record_demo, kind, lambda model, max_tokens: replays[model])
    record(tmp_path)
    assert read_recording(tmp_path).examples == shipped.examples
    assert prompts_in(tmp_path) == prompts_in(DATA / name)
