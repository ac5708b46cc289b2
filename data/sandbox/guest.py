"""The program inside the sandbox. Its memory is saved after these imports, and every run starts from that snapshot."""

import contextlib
import importlib.util
import io
import json
import linecache
import pkgutil
import random
import sys
import traceback
import types
import warnings

FILE = "<program>"
# These act when imported, or need a screen or an installer.
LEFT_OUT = {"__main__", "antigravity", "ensurepip", "idlelib", "test", "this", "tkinter", "turtle", "turtledemo"}


def preload(name):
    """Import a module and all under it now: a run has no files to import from."""
    if name.rpartition(".")[2] not in LEFT_OUT:
        with contextlib.suppress(Exception):  # WASI lacks some, such as ssl
            for child in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", [])):
                preload(f"{name}.{child.name}")


warnings.simplefilter("ignore")
for module in sorted(sys.stdlib_module_names):
    preload(module)


class Output(io.RawIOBase):
    """Keeps the start of what is written."""

    def __init__(self, limit):
        self.kept, self.limit = bytearray(), limit

    def writable(self):
        return True

    def write(self, data):
        self.kept += data[: self.limit - len(self.kept)]
        return len(data)


class Modules:
    """Imports modules, and the packages above them, from their sources."""

    def __init__(self, sources):
        self.sources = sources

    def find_spec(self, name, path, target=None):
        is_package = any(other.startswith(f"{name}.") for other in self.sources)
        if is_package or name in self.sources:
            return importlib.util.spec_from_loader(name, self, is_package=is_package)

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        exec(self.sources.get(module.__name__, ""), vars(module))


def describe(error):
    """The error, and the line of the program that raised it."""
    lines = [frame.line for frame in traceback.extract_tb(error.__traceback__) if frame.filename == FILE]
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    return f"{message}\n  at: {lines[-1]}" if lines else message


class WitWorld:
    def run(self, code, modules, limit):
        output = Output(4 * limit)  # a character takes up to four bytes
        sys.stdin = io.TextIOWrapper(io.BytesIO(), "utf-8")
        sys.stdout = sys.stderr = io.TextIOWrapper(output, "utf-8", "replace", write_through=True)
        sys.argv = [FILE]
        sys.meta_path.append(Modules(json.loads(modules)))
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        linecache.cache[FILE] = (len(code), None, code.split("\n"), FILE)
        random.seed(0)
        try:
            exec(compile(code, FILE, "exec"), vars(main))
        except BaseException as error:
            return (
                False,
                output.kept.decode(errors="replace"),
                describe(error)[:limit].encode(errors="replace").decode(),
            )
        return True, output.kept.decode(errors="replace"), ""
