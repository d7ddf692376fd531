import os

import pytest
from hypothesis import settings

from tests.server import NUMBA_CACHE, Server

pytest.register_assert_rewrite("tests.sql_cases")

# The tests start many processes, each of which would compile the source anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ.setdefault("NUMBA_CACHE_DIR", str(NUMBA_CACHE))
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real server with default settings, shared by the tests that need no other."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
        assert '"crash"' not in running.log, running.log
