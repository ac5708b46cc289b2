"""Real JupyterLab, in a real browser.

A JupyterLab server on the loopback address, with settings of its own, and the Chromium that is on the `PATH`, driven by
Playwright.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import nbformat
from playwright.sync_api import Locator, Page, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
NOTEBOOK = "window.jupyterapp.shell.currentWidget"
LISTEN = "(_, {content}) => (content.ename || content.name == 'stderr') && heard.push(content)"


class Lab:
    """One page of JupyterLab, which has one notebook open at a time."""

    def __init__(self, page: Page, folder: Path) -> None:
        self.page, self.folder = page, folder

    def command(self, name: str, wait: bool = True, **arguments: Any) -> None:
        call = f"window.jupyterapp.commands.execute('{name}', {json.dumps(arguments)})"
        self.page.evaluate(f"async () => {{ {'await' * wait} {call} }}")

    def open(self, *cells: str, copy_of: Path | None = None) -> None:
        """Close the open notebook and its kernel. Open one of these cells, or a copy of a file."""
        self.page.evaluate(
            f"async () => {{ const old = {NOTEBOOK}; await old?.sessionContext?.shutdown(); old?.dispose() }}"
        )
        book = json.loads(copy_of.read_text("utf-8") if copy_of else json.dumps(nbformat.v4.new_notebook()))
        book["cells"] += [nbformat.v4.new_code_cell(cell) for cell in cells]
        book["cells"] = [cell for cell in book["cells"] if "#| slow" not in "".join(cell["source"])]
        path = self.folder / f"{secrets.token_hex(4)}.ipynb"
        path.write_text(json.dumps(book), "utf-8")
        self.command("docmanager:open", path=path.name, kernel={"name": "python3"})
        self.listen()

    def reload(self) -> None:
        """Load the page again, and open the notebook that was open."""
        path = self.page.evaluate(f"{NOTEBOOK}.context.path")
        self.page.reload()
        self.page.wait_for_function("window.jupyterapp?.shell.currentWidget")
        self.page.evaluate("async () => { await window.jupyterapp.restored }")
        self.command("docmanager:open", path=path)
        self.listen()

    def listen(self) -> None:
        self.page.wait_for_function(f"{NOTEBOOK}?.sessionContext?.session?.kernel?.status == 'idle'")
        self.page.evaluate(f"() => {{ window.heard = []; {NOTEBOOK}.sessionContext.iopubMessage.connect({LISTEN}) }}")

    def run(self, *cells: str, copy_of: Path | None = None) -> Locator:
        """Open a notebook and run all of it. Returns its views."""
        self.open(*cells, copy_of=copy_of)
        self.command("notebook:run-all-cells")
        return self.page.locator(".moflow-view")

    def errors(self) -> list[str]:
        """The exceptions and warnings of the open notebook, including those of a widget, which no cell shows."""
        texts = (each.get("text") or "\n".join(each["traceback"]) for each in self.page.evaluate("heard"))
        return [text for text in texts if re.search("Traceback|Warning", text)]

    def outputs(self) -> list[dict[str, Any]]:
        """Every output of the open notebook, as it would be saved."""
        cells = self.page.evaluate(f"{NOTEBOOK}.model.toJSON().cells")
        return [output for cell in cells for output in cell.get("outputs", ())]


@contextmanager
def jupyter_lab(folder: Path) -> Iterator[Lab]:
    """JupyterLab on a folder, at the size of a laptop's screen."""
    private = {name: str(folder / ".jupyter") for name in ["JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"]}
    # Cells that are out of sight are drawn too, so that a test can find them.
    settings = folder / ".jupyter/lab/user-settings/@jupyterlab"
    for name, values in [
        ("notebook-extension/tracker", {"windowingMode": "none"}),
        ("apputils-extension/notification", {"fetchNews": "false", "checkForUpdates": False}),
    ]:
        (settings / name).parent.mkdir(parents=True)
        (settings / f"{name}.jupyterlab-settings").write_text(json.dumps(values))
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    command = [sys.executable, "-m", "jupyterlab", *options, "--LabApp.extension_manager=readonly"]
    with ExitStack() as stack:
        log = stack.enter_context((folder / ".jupyter/log").open("w"))
        server = stack.enter_context(subprocess.Popen(command, cwd=folder, env=os.environ | private, stderr=log))
        stack.callback(server.terminate)
        while not (ready := [file for file in folder.glob(".jupyter/jpserver-*.json") if file.stat().st_size]):
            if server.poll() is not None:
                raise RuntimeError(f"JupyterLab did not start: {Path(log.name).read_text()}")
            time.sleep(0.1)
        address = json.loads(ready[0].read_text())
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        stack.callback(browser.close)
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(120_000)
        page.goto(f"{address['url']}lab?token={address['token']}")
        page.wait_for_function("window.jupyterapp?.shell.currentWidget")
        page.evaluate("async () => { await window.jupyterapp.restored }")
        yield Lab(page, folder)
