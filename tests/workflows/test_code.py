import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from moflow_nb.workflows.code import as_text, code_of, parse, split_reply, tree_of


def files_in(reply):
    return {block.name: block.code for block in split_reply(reply)[1]}


PIECES = ["```", "````", "~~~", "\n", "\r", " ", "python", "a.py", '"', "\\", "title=", "x"]
awkward = st.text() | st.lists(st.sampled_from(PIECES)).map("".join)
FUNCTION = "def f():\n    return 1"


@given(st.dictionaries(awkward.filter(bool), awkward, max_size=4))
@settings(deadline=None, max_examples=300)
def test_files_survive_as_text(files):
    assert files_in(as_text(files)) == files


@pytest.mark.parametrize(
    "reply",
    [
        FUNCTION,
        f"Sure:\n```python\n{FUNCTION}\n```\nDone.",
        f"Sure: ```python\n{FUNCTION}```",
        f"```Py3\n{FUNCTION}\n```",
        f"~~~\n{FUNCTION}\n~~~",
        f"Solution\n```\n{FUNCTION}",
        f"{FUNCTION}\n```\nThat is all.",
        f"```bash\npip install x\n```\n```python\n{FUNCTION}\n```\nPrints:\n```\n1\n```",
        f"```python\n{FUNCTION}\n```\n```python\n>>> f()\n```",
        "1. Write it:\n   ```python\n   def f():\n       return 1\n   ```",
        f"```python\n{FUNCTION}\n```\n".replace("\n", "\r\n"),
    ],
)
def test_code_is_found(reply):
    assert code_of(reply).replace("\r", "").strip() == FUNCTION


def test_fences_inside_code_are_code():
    code = 'def f():\n    """Use:\n    ```\n    f()\n    ```\n    """'
    assert code_of(f"```python\n{code}\n```") == code
    assert code_of('fence = "```"') == 'fence = "```"'


def test_another_language_is_not_python():
    assert code_of("```js\nlet x = 1\n```") == ""


@pytest.mark.parametrize(
    "opening",
    ["src/a.py\n```python", "### `src/a.py`\n\n```", "**File: src/a.py**\n```", "```python src/a.py", "```py:src/a.py"],
)
def test_names_as_models_write_them(opening):
    reply = f"Hello.\n{opening}\nx = 1\n```"
    assert files_in(reply) == {"src/a.py": "x = 1"}
    assert split_reply(reply)[0].strip() == "Hello."


@pytest.mark.parametrize(
    "code",
    ["(" * 9999, "-" * 99999 + "1", "1" + "+1" * 99999, "a" + ".b" * 400, "x = '\0'", "'\ud800'", "9" * 9999],
    ids=range(7),
)
def test_odd_code_is_a_syntax_error(code):
    with pytest.raises(SyntaxError):
        parse(code)


def test_parsing_never_warns():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert tree_of(r"x = '\d'; y = 1if x else 2")
    assert not caught


def test_a_bare_body_keeps_its_line_numbers():
    assert [node.lineno for node in parse("# note\n    x = 1\n    return x").body] == [2, 3]
    with pytest.raises(SyntaxError, match="line 2"):
        parse("    x = 1\n    return )")
