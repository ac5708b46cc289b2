"""Simulated models that double numbers, with luck that depends only on what they are asked."""

import re
import zlib
from dataclasses import dataclass, field

import pytest

from moflow_nb.jobs.presets import RECONSTRUCTION_PRESETS, SEARCH_PRESETS
from moflow_nb.models.calls import Price, Reply, estimate_tokens

TWO = ["accuracy", "cost"]


def doubling_rows(count=100, start=1):
    return [{"input": f"Double {n}.", "target": 2 * n} for n in range(start, start + count)]


@dataclass
class Doubler:
    """Right on a share `skill` of its calls, and wordier when told. A request that is no sum goes to `otherwise`."""

    name: str
    skill: float
    price: Price
    otherwise: object = lambda request: "I cannot help with that."
    requests: list = field(default_factory=list, repr=False)
    max_tokens, timed = 200, True

    def accepts(self, request):
        return True

    def answer(self, request, number):
        luck = zlib.crc32(repr((self.name, number, request.sample, request.messages)).encode()) * 2654435761 % 2**32
        return f"Answer: {2 * number if luck / 2**32 < self.skill else -1 - luck % 97}"

    def __call__(self, request):
        self.requests.append(request)
        asked = re.match(r"Double (\d+)", request.messages[-1][1])
        is_sum = asked and "Reword it" not in request.messages[0][1]
        text = self.answer(request, int(asked[1])) if is_sum else self.otherwise(request)
        if is_sum and "step" in request.messages[0][1]:
            text = "First the units, and then the tens.\n" + text
        return Reply(text, estimate_tokens(*(content for _, content in request.messages)), estimate_tokens(text), 1.0)


def doublers(**fields):
    return [Doubler("small", 0.7, Price(0.1, 0.4), **fields), Doubler("large", 0.9, Price(3, 12), **fields)]


@pytest.fixture(scope="module")
def short_searches():
    """Small trees, so that a test's search is short."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SEARCH_PRESETS, "default", SEARCH_PRESETS["default"]._replace(large_tree=25))
        patch.setitem(RECONSTRUCTION_PRESETS, "default", RECONSTRUCTION_PRESETS["default"]._replace(large_tree=100))
        yield
