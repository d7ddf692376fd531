"""The Dockerfile, built and run by buildah, which needs root and no engine.

Such a container shares the host's network. So the service listens on loopback here, except in a network namespace that
has nothing else.
"""

import json
import os
import re
import shutil
import ssl
import subprocess
from functools import partial

import psutil
import pytest
import yaml

from lindisc.cli.serve import SETTINGS
from tests.documents import ROOT, code_blocks
from tests.external.commands import run
from tests.external.installed import check_training_scoring_and_restart
from tests.server import Server, refused, wait_until

USER = 10001
KEY = "a-key-for-the-container"


class Container:
    def __init__(self, folder):
        self._buildah = ["buildah", "--root", folder / "root", "--runroot", folder / "run", "--storage-driver", "vfs"]
        self.buildah = partial(run, *self._buildah, seconds=900)

    def make_base(self):
        """Debian with Python, in place of an image from a registry. It trusts the certificates that the host does."""
        base = self.buildah("from", "scratch").strip()
        root = self.buildah("mount", base).strip()
        run("debootstrap", "--variant=minbase", "--include=python3-venv", "bookworm", root)
        shutil.rmtree(f"{root}/var/cache/apt/archives")
        shutil.copy(ssl.get_default_verify_paths().cafile, f"{root}/etc/host-certificates.crt")
        self.buildah("config", "--env", "PIP_CERT=/etc/host-certificates.crt", base)
        self.buildah("commit", "--rm", base, "base")

    def build(self):
        options = ["--isolation", "chroot", "--pull-never", "--format", "docker", "--build-arg", "BASE_IMAGE=base"]
        self.buildah("build", *options, "--tag", "lindisc", ROOT)
        self.config = json.loads(self.buildah("inspect", "--type", "image", "lindisc"))["Docker"]["config"]
        self._name = self.buildah("from", "--pull-never", "lindisc").strip()

    def command(self, *words, options=()):
        return [*self._buildah, "run", "--isolation", "chroot", *options, self._name, "--", *words]

    def service(self, volume, **variables):
        """What `docker run` would start, on a volume that belongs to the image's user as a new one does."""
        volume.mkdir()
        os.chown(volume, USER, USER)
        options = [f"--volume={volume}:/data", *(f"--env={name}={value}" for name, value in variables.items())]
        return self.command(*self.config["Entrypoint"], *self.config["Cmd"], options=options)

    def is_healthy(self, port, within=()):
        check = self.command(*self.config["Healthcheck"]["Test"][1:], options=[f"--env=LINDISC_PORT={port}"])
        return subprocess.run([*within, *check], stdin=subprocess.DEVNULL, capture_output=True).returncode == 0


def service_process(launcher):
    """The container's first process, among those that the launcher started."""
    children = psutil.Process(launcher.pid).children(recursive=True)
    return next((child for child in children if child.name() == "lindisc"), None)


def stop(launcher):
    """SIGTERM, as an engine sends it, and the exit code."""
    if launcher.poll() is None:
        (service_process(launcher) or launcher).terminate()
    return launcher.wait(30)


class ContainerServer(Server):
    def __init__(self, container, folder):
        super().__init__(folder)
        variables = {"LINDISC_HOST": "127.0.0.1", "LINDISC_PORT": self.port, "LINDISC_API_KEY": KEY}
        self._command = container.service(self.data_dir, **variables)

    def stop(self):
        return stop(self.process)


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    folder = tmp_path_factory.mktemp("buildah")
    built = Container(folder)
    # buildah copies the whole image several times, which on a disk takes most of the time.
    run("mount", "-t", "tmpfs", "-o", "size=8g", "tmpfs", folder)
    try:
        built.make_base()
        built.build()
        yield built
    finally:
        run("umount", "--lazy", folder)


def test_the_dockerfile_passes_hadolint():
    assert run("hadolint", ROOT / "Dockerfile") == ""


def test_the_image_holds_the_pinned_run_time_dependencies_only(container):
    listing = "import importlib.metadata as m; print(*(f'{d.name}=={d.version}' for d in m.distributions()))"
    held = set(run(*container.command("python3", "-c", listing)).lower().replace("_", "-").split())
    needed = run(
        *("uv", "pip", "compile", "pyproject.toml", "--constraint", "constraints.txt", "--python-version", "3.11"),
        *("--no-annotate", "--no-header"),
        cwd=ROOT,
    )
    assert {pin for pin in held if not pin.startswith("lindisc==")} == set(needed.split())


def test_it_trains_scores_and_restarts_with_only_its_volume_and_tmp_writable(container, tmp_path):
    run(*container.command("chmod", "o-w", "/var/tmp", "/run/lock", options=["--user=0"]))
    writable = run(*container.command("sh", "-c", "find / -xdev -writable '(' -type d -o -type f ')'; true"))
    assert {path for path in writable.split() if not path.startswith(("/dev", "/proc"))} == {"/data", "/tmp"}
    assert list(container.config["Volumes"]) == ["/data"]

    with ContainerServer(container, tmp_path) as server:
        assert set(service_process(server.process).uids()) == {USER}
        assert container.is_healthy(server.port)
        refused(server.get("/models"), 401)
        server.headers["Authorization"] = f"Bearer {KEY}"
        check_training_scoring_and_restart(server)
        processes = server.processes()
        assert server.stop() == 0
        assert not psutil.wait_procs(processes, timeout=10)[1]
        assert not container.is_healthy(server.port)


def test_by_default_it_makes_a_key_and_demands_it(container, tmp_path):
    only_loopback = 'ip link set lo up && test "$(ip -o link show up | wc -l)" = 1 && exec "$@"'
    command = ["unshare", "--net", "sh", "-c", only_loopback, "sh", *container.service(tmp_path / "data")]
    output = tmp_path / "output"
    with output.open("w") as file:
        launcher = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)

    def printed_key():
        assert launcher.poll() is None, output.read_text()
        return re.search(r"Your key.*: (\S+)\n", output.read_text())

    try:
        key = wait_until(printed_key)[1]
        within = ["nsenter", f"--target={launcher.pid}", "--net"]
        wait_until(lambda: container.is_healthy(8000, within))
        assert "0.0.0.0:8000" in run(*within, "ss", "--listening", "--tcp", "--numeric")
        ask = partial(
            run, *within, "curl", "-s", "-o", os.devnull, "-w", "%{http_code}", "http://127.0.0.1:8000/models"
        )
        assert (ask(), ask("-H", f"Authorization: Bearer {key}")) == ("401", "200")
    finally:
        code = stop(launcher)
    assert code == 0


def test_the_compose_example_agrees_with_the_image():
    (text,) = (text for language, text in code_blocks("container.md") if language == "yaml")
    compose, dockerfile = yaml.safe_load(text), (ROOT / "Dockerfile").read_text()
    service = compose["services"]["lindisc"]
    assert set(service["environment"]) <= {f"LINDISC_{name.upper()}" for name in SETTINGS}
    volume, _, folder = service["volumes"][0].partition(":")
    assert volume in compose["volumes"] and f"VOLUME {folder}\n" in dockerfile
    assert f"EXPOSE {service['ports'][0].rpartition(':')[2]}\n" in dockerfile
