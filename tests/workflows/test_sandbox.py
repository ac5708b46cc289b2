import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from moflow_nb.models.errors import MoflowError
from moflow_nb.workflows.code import OUT_OF_TIME, OUTPUT_CHARACTERS, SandboxError, run_python

IMPORT = "from moflow_nb.workflows.code import run_python\n"
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs fork and XDG_CACHE_HOME")


def start(code, **environment):
    pipe = subprocess.PIPE
    command = [sys.executable, "-c", IMPORT + code]
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True, env=os.environ | environment)


def own_workers():
    children = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
    return [child for child in children if "code import _serve" in str(child.as_dict(["cmdline"]))]


def test_ordinary_python_works():
    code = """
import dataclasses, datetime, decimal, functools, hashlib, pickle, sqlite3, statistics, xml.etree.ElementTree
@dataclasses.dataclass
class Point:
    x: int
@functools.cache
def depth(n):
    return n and 1 + depth(n - 1)
point = pickle.loads(pickle.dumps(Point(depth(900))))
print(point, datetime.datetime.strptime("2020", "%Y").year, "é".encode("cp1252"), "中")
"""
    assert run_python(code) == (True, "Point(x=900) 2020 b'\\xe9' 中\n", "")


def test_an_error_names_its_line_and_keeps_the_output():
    assert run_python("print(1)\nx = 1 / 0") == (False, "1\n", "ZeroDivisionError: division by zero\n  at: x = 1 / 0")


def test_files_are_out_of_reach(tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("private")
    for action in ["print(open({!r}).read())", "open({!r}, 'w')", "open({!r} + '2', 'w')", "os.remove({!r})"]:
        execution = run_python("import os\n" + action.format(str(secret)))
        assert not execution.passed and not execution.output
    assert list(tmp_path.iterdir()) == [secret] and secret.read_text() == "private"


def test_the_environment_is_empty():
    process = start("print(run_python('import os; print(dict(os.environ))').output)", TEST_SECRET="private")
    assert process.communicate()[0].strip() == "{}"


def test_the_network_is_out_of_reach():
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert not run_python(f"import socket\nsocket.socket().connect({server.getsockname()})").passed
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "code",
    [
        "import sys; sys.exit(0)",
        "import os; os._exit(0)",
        'import os; os.write(1, b\'[true, "", ""]\\n\'); os._exit(0)',
        "input()",
        "bytearray(10**9)",
        "def f(): f()\nf()",
        "x = []\nfor _ in range(10**5): x = [x]\nrepr(x)",
        "'\0'",
    ],
)
def test_only_reaching_the_end_is_a_pass(code):
    execution = run_python(code)
    assert not execution.passed and execution.error
    assert run_python("pass").passed


@pytest.mark.parametrize("code", ["while True: print('x')", "import time; time.sleep(1000)", "9**9**9"])
def test_time_is_limited(code):
    assert run_python(code, seconds=0.2) == (False, "", OUT_OF_TIME)
    assert run_python("pass").passed


def test_output_is_limited():
    assert run_python("print('中' * 10**6)") == (True, "中" * OUTPUT_CHARACTERS, "")
    assert len(run_python("raise ValueError('x' * 10**6)").error) == OUTPUT_CHARACTERS
    assert run_python("print('\ud800')").output == "?\n"


def test_no_state_passes_between_runs():
    code = "import math, random\nprint(hasattr(math, 'mark'), random.random())\nmath.mark = 1"
    (output,) = {run_python(code).output for _ in range(2 * os.cpu_count() + 1)}
    assert output.startswith("False")


def test_threads_get_their_own_results():
    with ThreadPoolExecutor(8) as pool:
        outputs = pool.map(lambda n: run_python(f"print({n})").output, range(60))
    assert list(outputs) == [f"{n}\n" for n in range(60)]


def test_a_killed_worker_is_no_verdict():
    assert run_python("pass").passed
    timer = threading.Timer(1.5, lambda: [worker.kill() for worker in own_workers()])
    timer.start()
    with pytest.raises(SandboxError):
        run_python("while True: pass")
    timer.join()
    psutil.wait_procs(own_workers(), timeout=5)
    assert run_python("pass").passed


@pytest.mark.parametrize("seconds", [0, -1, float("nan"), float("inf")])
def test_a_bad_limit_is_refused(seconds):
    with pytest.raises(MoflowError, match="time limit"):
        run_python("pass", seconds=seconds)


@linux_only
def test_a_cache_that_cannot_be_written_is_reported(tmp_path):
    (tmp_path / "file").touch()
    last_line = start("run_python('pass')", XDG_CACHE_HOME=str(tmp_path / "file")).communicate()[1].splitlines()[-1]
    assert "SandboxError" in last_line and str(tmp_path / "file") in last_line


@linux_only
def test_two_processes_can_build_at_once(tmp_path):
    processes = [start("print(run_python('pass').passed)", XDG_CACHE_HOME=str(tmp_path)) for _ in range(2)]
    assert [process.communicate() for process in processes] == [("True\n", "")] * 2
    assert sorted(path.suffix for path in (tmp_path / "moflow-nb").iterdir()) == ["", ".lock"]


@linux_only
def test_a_busy_worker_dies_with_its_parent_even_after_a_fork():
    parent = start(
        "import os\nrun_python('pass')\n"
        "if not os.fork():\n    os.read(0, 1)\n    os._exit(0)\n"
        "print(flush=True)\nrun_python('while True: pass', seconds=600)"
    )
    parent.stdout.readline()
    (worker,) = [child for child in psutil.Process(parent.pid).children() if "_serve" in child.cmdline()[-1]]
    parent.kill()
    for _ in range(200):
        try:
            if worker.status() == psutil.STATUS_ZOMBIE:
                break
        except psutil.NoSuchProcess:
            break
        threading.Event().wait(0.1)
    else:
        worker.kill()
        pytest.fail("the worker outlived its parent")
    parent.communicate()


@linux_only
def test_a_script_needs_no_main_guard_and_a_daemon_may_call(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        IMPORT + "import multiprocessing\nprint(run_python('print(1)').output, end='', flush=True)\n"
        "with multiprocessing.get_context('fork').Pool(1) as pool:\n"
        "    print(pool.apply(run_python, ['print(2)']).output, end='')"
    )
    assert subprocess.run([sys.executable, script], capture_output=True, text=True).stdout == "1\n2\n"
