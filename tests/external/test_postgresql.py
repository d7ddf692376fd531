"""The exported SQL, on a real PostgreSQL server."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from tests.server import free_port
from tests.sql_cases import *  # noqa: F403
from tests.sql_cases import Database


@pytest.fixture(scope="module")
def database():
    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).resolve().parent
    user = "postgres" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(program, *arguments):
            subprocess.run([programs / program, "-D", f"{folder}/data", *arguments], user=user, cwd=folder, check=True)

        port = free_port()
        run("initdb", "--username=lindisc", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
        run(
            "pg_ctl", "start", "-l", f"{folder}/log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -c timezone=Asia/Tokyo"
        )
        try:
            with psycopg.connect(
                host="127.0.0.1", port=port, user="lindisc", dbname="postgres", autocommit=True
            ) as link:
                yield Database("postgresql", link, "%s")
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
