"""Which price a model gets, and what is said where there is none."""

import re
import subprocess
import sys
import tomllib

import pytest

from minutebook.config import paths
from minutebook.store.ledger.requests import Model
from minutebook.usage.prices import PriceList
from tests.support.clock import minute
from tests.support.transcripts import RECORDINGS, append, claude_file, user
from tests.support.usage import answer


def for_a_million(name, conditions=""):
    tariff = PriceList({}).tariff(Model(name, conditions), minute("10:00"))
    return tariff and float(tariff.rates[0].input * 10**6)


def test_each_recorded_default_model_has_a_price():
    texts = (path.read_text() for path in (RECORDINGS / "home").rglob("*.jsonl"))
    models = {name for text in texts for name in re.findall(r'"model":"([^"<]+)"', text)} - {"mock-model"}
    assert len(models) == 3
    assert [name for name in models if not for_a_million(name)] == []


@pytest.mark.parametrize(
    ("name", "conditions", "price"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "", 3.3),
        (
            "arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
            "",
            3.3,
        ),
        ("anthropic/claude-sonnet-4.5", "provider=openrouter", 3),
        ("claude-sonnet-4-5", "provider=our-gateway", 3),
        ("gpt-5.5", "provider=openai service_tier=priority", 12.5),
        ("gpt-5.5", "service_tier=flex", 2.5),
        ("deepseek/deepseek-r1:free", "", 0),
        ("deepseek-r1", "provider=lmstudio", 0),
        ("deepseek-r1", "provider=ollama-launch", 0),
        ("deepseek-r1", "provider=lm_studio", 0),
        ("deepseek-r1", "provider=llama-server", 0),
        ("ollama/deepseek-r1", "", 0),
        ("deepseek-r1:671b", "provider=ollama-cloud", None),
        ("deepseek-r1:8b", "provider=openai", None),
        ("deepseek-r1:671b-cloud", "provider=ollama", None),
    ],
)
def test_the_provider_and_the_tier_choose_the_price(name, conditions, price):
    assert for_a_million(name, conditions) == price


def test_a_condition_without_a_price_makes_a_lower_bound(cli):
    append(claude_file(), user("10:00"), answer("10:00", input_tokens=100_000, output_tokens=0, speed="fast"))
    result = cli("usage")
    assert "$0.30+" in result.stdout
    assert "lower bound, since the list has no price for speed=fast" in result.stderr
    assert "$0.30+" in cli("timesheet").stdout


def test_the_lines_in_an_unpriced_models_notice_can_be_pasted(cli, home):
    append(claude_file(), user("10:00"), answer("10:00", model='our "best" v1.5'))
    said, _, lines = cli("usage").stderr.partition("\n")
    assert all(
        command in said for command in ("uv tool upgrade", "uv sync --upgrade-package", "pip install -U")
    )
    assert list(tomllib.loads(lines)["prices"]) == ['our "best" v1.5']
    append(paths.config_file(), lines.encode())
    assert "Bad value for `prices." in cli("usage", exits=1).stderr  # and never "$0.00"
    paths.config_file().write_text(lines.replace('"PRICE"', "1000"))
    assert cli("usage", "--json").json["totals"]["cost_usd"] == "0.11"


@pytest.mark.slow
def test_a_price_that_was_looked_up_before_needs_no_price_list():
    code = """if True:
        import sys
        from minutebook.usage.prices import Model, PriceList
        tariff = PriceList({}).tariff(Model("claude-sonnet-4-5", ""), int(sys.argv[1]))
        print(tariff, "genai_prices" in sys.modules)
    """

    def look_up(when):
        said = subprocess.check_output([sys.executable, "-c", code, str(minute(when))], text=True)
        return said.strip().rsplit(" ", 1)

    tariff, has_imported = look_up("10:00")
    assert (has_imported, look_up("14:00")) == ("True", [tariff, "False"])
    paths.prices_file().write_text('["another edition", {}]')
    assert look_up("10:00") == [tariff, "True"]
