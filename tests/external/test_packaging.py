"""lindisc, installed outside the checkout from a wheel and from a git URL."""

import sys
import zipfile

import pytest

from tests.documents import ROOT
from tests.external.commands import run
from tests.external.installed import check_training_scoring_and_restart
from tests.server import Server


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run("uv", "build", "--python", sys.executable, "--out-dir", folder, ROOT)  # By way of the source archive.
    (built,) = folder.glob("*.whl")
    return built


def installed(requirement, folder):
    python = folder / "venv/bin/python"
    run("uv", "venv", "--python", sys.executable, folder / "venv")
    run("uv", "pip", "install", "--python", python, "--constraint", ROOT / "constraints.txt", requirement)
    assert run(python, "-c", "import lindisc; print(lindisc.__file__)").startswith(str(folder))
    return Server(folder, command=[folder / "venv/bin/lindisc"])


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    listed = run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT / "service")
    assert held == set(listed.splitlines())


def test_installed_from_a_wheel(wheel, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with installed(wheel, tmp_path) as server:
        check_training_scoring_and_restart(server)


def test_installed_from_a_git_url(tmp_path, monkeypatch):
    commit = run("git", "rev-parse", "HEAD", cwd=ROOT).strip()
    monkeypatch.chdir(tmp_path)
    with installed(f"git+{ROOT.as_uri()}@{commit}", tmp_path) as server:
        check_training_scoring_and_restart(server, solvers=[("mse", "pinv")])


def test_the_constraints_pin_every_dependency(tmp_path):
    """Resolving again keeps the pins that still hold, so any difference is a dependency that has changed."""
    pins = (ROOT / "constraints.txt").read_text()
    (tmp_path / "constraints.txt").write_text(pins)
    command = pins.splitlines()[1].removeprefix("#").split()
    run(*command[:-1], tmp_path / "constraints.txt", cwd=ROOT)
    assert (tmp_path / "constraints.txt").read_text().splitlines()[2:] == pins.splitlines()[2:], " ".join(command)
    assert "://" not in pins
