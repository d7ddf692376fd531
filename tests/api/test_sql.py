import sqlite3
from contextlib import closing

import duckdb
import pytest

from tests.sql_cases import *  # noqa: F403
from tests.sql_cases import Database


@pytest.fixture(params=["duckdb", "sqlite"])
def database(request):
    # No extension is fetched: what the query needs is built in.
    offline = {"autoinstall_known_extensions": False}
    connection = duckdb.connect(config=offline) if request.param == "duckdb" else sqlite3.connect(":memory:")
    with closing(connection):
        yield Database(request.param, connection, "?")
