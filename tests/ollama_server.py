"""A real Ollama on 127.0.0.1, from conda-forge, that serves three SmolLM2 models.

with ollama() as address:
    mf.search(rows, MODELS, api_base=address, minutes=5)

The program and the models (2.5 GB) are kept in CACHE, so only the first start needs micromamba and Hugging Face.
"""

import os
import socket
import subprocess
import time
from contextlib import contextmanager

import psutil
from platformdirs import user_cache_path

CACHE = user_cache_path("moflow-nb-real")
PROGRAM = CACHE / "ollama" / "bin" / "ollama"
SIZES = ("135M", "360M", "1.7B")
MODELS = [f"ollama/smollm2:{size.lower()}" for size in SIZES]
CHATML = '''TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
'''
THREADS = max(1, (os.cpu_count() or 1) - 1)  # its threads stall if one of them has to share a core


def import_model(size, name, environment):
    from huggingface_hub import snapshot_download

    files = ["config.json", "generation_config.json", "model.safetensors", "tokenizer*", "special_tokens_map.json"]
    folder = CACHE / "download"
    snapshot_download(f"HuggingFaceTB/SmolLM2-{size}-Instruct", allow_patterns=files, local_dir=folder)
    (folder / "Modelfile").write_text(f"FROM .\n{CHATML}PARAMETER num_thread {THREADS}\n")
    subprocess.run([PROGRAM, "create", name, "-q", "q8_0"], cwd=folder, env=environment, check=True)
    (folder / "model.safetensors").unlink()


@contextmanager
def ollama(**settings):
    """The address of a server that stops on leaving. `settings` are variables such as OLLAMA_NUM_PARALLEL="2"."""
    if not PROGRAM.exists():
        install = ["micromamba", "create", "-y", "-p", CACHE / "ollama", "-c", "conda-forge", "ollama=*=cpu*"]
        subprocess.run(install, check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        host = f"127.0.0.1:{free.getsockname()[1]}"
    environment = os.environ | {"OLLAMA_HOST": host, "OLLAMA_MODELS": str(CACHE / "models"), "OLLAMA_NO_CLOUD": "1"}
    with (CACHE / "server.log").open("w") as log:
        server = psutil.Popen([PROGRAM, "serve"], env=environment | settings, stdout=log, stderr=log)
    try:
        while (listed := subprocess.run([PROGRAM, "list"], env=environment, capture_output=True, text=True)).returncode:
            assert server.poll() is None, f"Ollama did not start: see {log.name}"
            time.sleep(0.2)
        for size, model in zip(SIZES, MODELS, strict=True):
            if (name := model.removeprefix("ollama/")) not in listed.stdout:
                import_model(size, name, environment)
        yield f"http://{host}"
    finally:
        server.terminate()  # it stops the processes that hold its models
        server.wait()
