import pytest

from benchmarks import regret


@pytest.fixture(scope="session", autouse=True)
def empty_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regret, "CACHE", tmp_path_factory.mktemp("bench"))
        yield
