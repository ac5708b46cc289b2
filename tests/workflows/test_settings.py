"""settings.ini, prices, and names that become models."""

import re
from pathlib import Path

import pytest

from moflow_nb.models.calls import Price
from moflow_nb.models.errors import MoflowError
from moflow_nb.models.providers import Settings, parse_prices, read_settings, resolve_models

SHIPPED = Path(__file__).parents[2] / "settings.ini"


@pytest.fixture
def settings_of(tmp_path):
    def read(text):
        (tmp_path / "settings.ini").write_bytes(text.encode())
        return read_settings(tmp_path / "settings.ini")

    return read


def test_the_shipped_file_states_the_defaults_and_its_examples_work(settings_of):
    assert read_settings(SHIPPED) == Settings()
    settings = settings_of(re.sub(r"(?m)^# (?=\w+ = |\[)", "", SHIPPED.read_text()))
    assert settings.budget == 2 and settings.per_model["my-model"]["api_key_env"] == "MY_SERVER_KEY"


@pytest.mark.parametrize(
    "text",
    [
        "[run]\nmodels = a, b\nbudget = 2.5",
        "\ufeff[Run]\r\nModels: a b\r\nBUDGET=2.50  # dollars\r\n",
        '[run]\nmodels =\n  "a"\n  "b"\nbudget = "2.5"\nrun =',
        '[run]\nmodels = ["a", "b"]\nbudget = $2.50',
    ],
)
def test_settings_as_people_type_them(text, settings_of):
    assert settings_of(text) == Settings(("a", "b"), 2.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[run]\nbuget = 2", "unknown key 'buget'"),
        ("[rnu]\nbudget = 2", r"\[rnu\]: unknown section"),
        ("budget = 2", "line 1"),
        ("[run]\nbudget = 2\nbudget = 20", "line 3"),
        ("[run]\nbudget = 2,50", "budget should be a number"),
        ("[run]\nbudget = inf", "budget should be a number"),
        ("[run]\nparallel = 0", "parallel should be a number, 1 or more"),
        ("[model m]\nmax_tokens = 1.024", "max_tokens should be a whole number"),
        ("[model m]\ninput_usd_per_mtok = 1", "output_usd_per_mtok is missing"),
        ("[model m]\napi_key = hunter2", "unknown key 'api_key'"),
        ("[model m]\nreasoning_efforts = low, hgih", "should be some of"),
        ("[model m]\nhunter2", "line 2"),
    ],
)
def test_a_slip_in_the_settings_is_named(text, cause, settings_of):
    with pytest.raises(MoflowError, match=f"settings.ini.*{cause}") as slip:
        settings_of(text)
    assert "hunter2" not in str(slip.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[]", "should map"),
        ('{"m": 2}', "m should hold"),
        ('{"m": {"input_usd_per_mtok": 1}}', "output_usd_per_mtok is missing"),
        ('{"m": {"input_usd_per_mtok": -1, "output_usd_per_mtok": 1}}', "0 or more"),
        ('{"m": {"input_usd_per_mtok": NaN, "output_usd_per_mtok": 1}}', "0 or more"),
        ('{"m": {"input_usd_per_mtok": 1, "input_usd_per_mtok": 2, "output_usd_per_mtok": 1}}', "twice"),
        ("{", "not JSON"),
    ],
)
def test_a_slip_in_the_prices_is_named(text, cause):
    with pytest.raises(MoflowError, match=f"prices.json.*{cause}"):
        parse_prices(text, "prices.json")


def test_arguments_win_over_settings_and_settings_over_the_list(settings_of):
    own = "[model gpt-5-mini]\napi_base = http://127.0.0.1/own\ninput_usd_per_mtok = 1\noutput_usd_per_mtok = 2"
    settings = settings_of(f"[run]\napi_base = http://127.0.0.1/all\n{own}")
    mini, large = resolve_models(["gpt-5-mini", "gpt-5"], settings=settings).values()
    assert (mini.price, mini.api_base, large.api_base) == (Price(1, 2), "http://127.0.0.1/own", "http://127.0.0.1/all")
    assert large.price.output_usd_per_mtok > 0
    given = {"prices": {"gpt-5-mini": Price(3, 4)}, "api_base": "http://127.0.0.1/given"}
    (mini,) = resolve_models("gpt-5-mini", settings=settings, **given).values()
    assert (mini.price, mini.api_base) == (Price(3, 4), given["api_base"])


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        (["nobody-knows"], "No price"),
        ([str], "No price"),
        (["gpt-5"] * 2, "Two models"),
        ([7], "not 7"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused(models, cause):
    with pytest.raises(MoflowError, match=cause):
        resolve_models(models)
