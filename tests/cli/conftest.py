import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from lindisc.cli import main


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("LINDISC_")]:
        monkeypatch.delenv(name)


class Command:
    """Runs `lindisc` in this process, against one server."""

    def __init__(self, url):
        self.env = {"LINDISC_URL": url, "NO_PROXY": "127.0.0.1"}

    def __call__(self, *arguments, exit_code=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), env=self.env, catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def spawn(self, *arguments, **streams):
        command = [sys.executable, "-m", "lindisc", *map(str, arguments)]
        return subprocess.Popen(command, env=os.environ | self.env, **streams)


@pytest.fixture(scope="session")
def lindisc(server):
    return Command(server.url)


@pytest.fixture(scope="session")
def fruit(lindisc, tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "fruit.csv"
    lindisc("example", path)
    return path


@pytest.fixture(scope="session")
def model(lindisc, fruit):
    return lindisc.json("train", fruit, "--label", "ripeness", "-c", "mse", "--exclude", "id", "--cv", 5)
