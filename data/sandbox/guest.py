"""The program inside the sandbox. Its memory is saved after these imports, and every run starts from that snapshot."""

import ast
import contextlib
import importlib.util
import inspect
import io
import json
import linecache
import pkgutil
import random
import re
import sys
import traceback
import types
import unittest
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


class Checks(ast.NodeTransformer):
    """Makes an assert of each bare comparison, and drops the calls that start a test runner."""

    def visit_Expr(self, node):
        if re.match(r"(sys\.exit\()?((unittest|pytest)\.main\(|unittest\.TextTestRunner\()", ast.unparse(node)):
            return ast.copy_location(ast.Pass(), node)
        if isinstance(node.value, ast.Compare | ast.BoolOp | ast.UnaryOp):
            return ast.copy_location(ast.Assert(node.value), node)
        return node


def finish(name, result):
    """Run a test to its end if it is a coroutine. One that gives False has failed."""
    if inspect.iscoroutine(result):
        try:
            while True:
                result.send(None)  # the sandbox has no event loop
        except StopIteration as stop:
            result = stop.value
    assert result is not False, f"{name} gave False"


def run_test(name, function):
    if any(each.default is each.empty for each in inspect.signature(function).parameters.values()):
        raise NotImplementedError(f"{name} takes arguments, and nothing calls it")
    finish(name, function())


def run_tests(source, scope):
    """Run the tests in `source` on the program whose globals are `scope`. Raises at the first that fails."""
    tree = ast.fix_missing_locations(Checks().visit(ast.parse(source, "<tests>")))
    optional = {inner for node in ast.walk(tree) if isinstance(node, ast.Try) for inner in ast.walk(node)}
    for name in ("solution", "main"):  # tests often import the program under these names
        if not importlib.util.find_spec(name):
            sys.modules[name] = sys.modules["__main__"]
    for node in ast.walk(tree):  # a missing package must show even if an earlier test fails
        if isinstance(node, ast.Import | ast.ImportFrom) and node not in optional:
            exec(compile(ast.Module([node], []), "<tests>", "exec"), {})
    for node in tree.body:
        if isinstance(node, ast.Expr):
            finish(ast.unparse(node), eval(compile(ast.Expression(node.value), "<tests>", "eval"), scope))
        else:
            exec(compile(ast.Module([node], []), "<tests>", "exec"), scope)
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    for node in tree.body:
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            continue
        defined, asserts = scope[node.name], any(isinstance(inner, ast.Assert) for inner in ast.walk(node))
        if inspect.isclass(defined) and issubclass(defined, unittest.TestCase):
            result = unittest.defaultTestLoader.loadTestsFromTestCase(defined).run(unittest.TestResult())
            for _, report in result.errors + result.failures:
                raise AssertionError(report.strip().rpartition("\n")[2])
        elif inspect.isclass(defined):
            for name in dir(defined) if node.name.startswith("Test") else ():
                if name.startswith("test"):
                    instance = defined()
                    getattr(instance, "setup_method", lambda: None)()
                    run_test(name, getattr(instance, name))
        elif node.name not in used and (node.name.startswith(("test", "check")) or (asserts and not node.args.args)):
            run_test(node.name, defined)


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
