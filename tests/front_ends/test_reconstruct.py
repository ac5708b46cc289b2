import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from moflow_nb import collect_pairs, reconstruct
from moflow_nb.front_ends.demo import HIDDEN, demo_reconstruction
from moflow_nb.front_ends.result import load
from moflow_nb.models.calls import Price, function_model
from moflow_nb.models.errors import MoflowError
from moflow_nb.workflows.examples import read_pairs

SCRIPT = "<script>alert(1)</script>"


def test_the_demo_recovers_its_hidden_chain_and_explains_it_after_load(tmp_path):
    demo_reconstruction(tmp_path, progress=False)
    found = load(tmp_path)
    assert found.pick(fidelity=1).workflow == HIDDEN
    assert list(found.steps.index) == [1, 2]
    assert all(found.diff(pair).ours == found.diff(pair).theirs for pair in range(len(found.pairs)))


def test_a_later_reconstruction_in_its_folder_leaves_the_pairs_of_an_earlier_one(tmp_path):
    first = demo_reconstruction(tmp_path, progress=False)
    pairs = load(tmp_path).pairs
    assert demo_reconstruction(tmp_path, progress=False, seed=1).pairs != pairs == first.pairs


def test_text_from_pairs_roles_and_models_is_escaped(tmp_path):
    model = function_model(lambda chat: SCRIPT + " yes" * len(chat), name=SCRIPT, price=Price(1, 1))
    pairs = [{"input": f"{SCRIPT} {n}\x1b[2J", "output": f"{SCRIPT} yes yes"} for n in range(400)]
    found = reconstruct(pairs, [model], 0.1, primitives={SCRIPT: "Be it."}, run=tmp_path, progress=False)
    assert "<script" not in found._repr_html_() + found.diff()._repr_html_()
    assert "\x1b" not in repr(found.diff())

    unmet = next(place for place, pair in enumerate(found.pairs) if not pair["ours"])
    with pytest.raises(MoflowError, match="run=True"):
        found.diff(unmet)
    assert found.diff(unmet, run=True).ours == pairs[unmet]["output"]
    with pytest.raises(MoflowError, match="0 to 399"):
        found.diff(400)


def test_collecting_keeps_what_it_has_and_asks_only_for_the_rest(tmp_path):
    asked, file = [], tmp_path / "pairs.jsonl"

    def black_box(text):
        asked.append(text)
        if len(asked) == 3:
            raise TimeoutError
        return {"main.py": f"print({text!r})"}

    with pytest.raises(TimeoutError):
        collect_pairs(black_box, ["x", "y"], repeats=2, save=file)
    pairs = collect_pairs(black_box, ["x", "y"], repeats=2, save=file)
    assert asked == ["x", "y", "x", "x", "y"]
    assert read_pairs(file) == read_pairs(pairs) and len(pairs) == 4
    with pytest.raises(MoflowError, match="NoneType"):
        collect_pairs(lambda text: None, ["x"])


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.send_response(200 if self.headers["X-Key"] == "open sesame" else 401)
        self.send_header("Content-Type", "text/plain" if self.path == "/text" else "application/json")
        self.end_headers()
        self.wfile.write((text * 2 if self.path == "/text" else json.dumps({self.path[1:]: text.upper()})).encode())

    def log_message(self, *message):
        pass


def test_an_endpoint_is_a_black_box():
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, key = f"http://127.0.0.1:{server.server_port}", {"X-Key": "open sesame"}
        try:
            assert collect_pairs(f"{url}/output", ["hé"], headers=key) == [{"input": "hé", "output": "HÉ"}]
            assert collect_pairs(f"{url}/text", ["hé"], headers=key)[0]["output"] == "héhé"
            with pytest.raises(MoflowError, match="no `output`"):
                collect_pairs(f"{url}/other", ["hi"], headers=key)
            with pytest.raises(MoflowError, match="401") as error:
                collect_pairs(f"{url}/output?token=hush", ["hi"])
            assert "hush" not in str(error.value)
        finally:
            server.shutdown()
    with pytest.raises(MoflowError, match="http://"):
        collect_pairs("agent.py", ["hi"])
