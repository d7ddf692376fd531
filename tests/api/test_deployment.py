"""One server as a cluster would run it: under a path prefix, in a control group, and called by another site's pages."""

import math
import re
import sys

import pytest
from click.testing import CliRunner

from lindisc import cgroups
from lindisc.cli import main
from tests.api.running import ENDLESS, LINE
from tests.server import Server, refused, succeeded

APP = "https://app.example"
KUBERNETES = {"LINDISC_PORT": "tcp://127.0.0.1:8000", "LINDISC_SERVICE_PORT": "8000"}
UNIT = "system.slice/lindisc.service"
V2_MOUNT = "30 23 0:26 / {0} rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate"
V1_MOUNTS = (
    "31 25 0:27 {1} {0}/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
    "32 25 0:28 {1} {0}/memory rw shared:9 - cgroup cgroup rw,memory"
)


def laid_out(folder, groups, mounts, files, root="/"):
    """Stands in for /proc/self, with the hierarchies that it names."""
    for name, text in (files | {"cgroup": groups, "mountinfo": mounts.format(folder, root)}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")
    return folder


def v1_limits(group, quota):
    cpu = f"cpu,cpuacct/{group}/cpu.cfs"
    return {f"memory/{group}/memory.limit_in_bytes": 2**31, f"{cpu}_quota_us": quota, f"{cpu}_period_us": 100_000}


@pytest.mark.parametrize(
    ("layout", "limits"),
    [
        (("0::/", V2_MOUNT, {"memory.max": 2**31, "cpu.max": "150000 100000"}), (2**31, 1.5)),
        ((f"0::/{UNIT}", V2_MOUNT, {f"{UNIT}/memory.max": 2**31, f"{UNIT}/cpu.max": "200000 100000"}), (2**31, 2)),
        (
            (
                f"0::/{UNIT}",
                V2_MOUNT,
                {f"{UNIT}/memory.max": "max", f"{UNIT}/cpu.max": "max 100000", "system.slice/memory.high": 2**30},
            ),
            (2**30, math.inf),
        ),
        ((f"4:memory:/{UNIT}\n2:cpu,cpuacct:/{UNIT}", V1_MOUNTS, v1_limits(UNIT, 200_000)), (2**31, 2)),
        (("4:memory:/pod/a\n2:cpu,cpuacct:/pod/a", V1_MOUNTS, v1_limits(".", -1), "/pod/a"), (2**31, math.inf)),
    ],
    ids=["container", "unit", "slice", "version 1 unit", "version 1 container"],
)
def test_the_limits_of_a_control_group_are_found(tmp_path, monkeypatch, layout, limits):
    monkeypatch.setattr(cgroups, "PROC", laid_out(tmp_path, *layout))
    assert (cgroups.memory_limit(), cgroups.cpu_limit()) == limits


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    proc = laid_out(tmp_path_factory.mktemp("proc"), f"0::/{UNIT}", V2_MOUNT, {f"{UNIT}/memory.max": 2**26})
    program = f"from lindisc import cgroups, cli; cgroups.PROC = cgroups.Path({str(proc)!r}); cli.main()"
    flags = ("--root-path", "/ml/lindisc/", "--cors-origin", f"{APP}/", "--cors-origin", "http://localhost:5173")
    folder, command = tmp_path_factory.mktemp("deployed"), (sys.executable, "-c", program)
    with Server(folder, *flags, command=command, env=KUBERNETES) as server:
        yield server


def test_a_server_keeps_to_the_memory_of_its_unit(deployed):
    refused(deployed.post("/train/mse", json={"records": [{"x": 1, "y": 1}] * 200_000}), 413, "memory_limit")


def test_the_variables_that_kubernetes_sets_stop_no_command(tmp_path):
    assert CliRunner().invoke(main, ["models", "--data-dir", tmp_path], env=KUBERNETES).exit_code == 0
    serve = main.get_command(None, "serve")
    with CliRunner().isolation(env=KUBERNETES):
        assert serve.make_context("serve", []).params["port"] == 8000
    assert CliRunner().invoke(main, ["serve"], env={"LINDISC_PORT": "eighty"}).exit_code == 2


@pytest.mark.parametrize("prefix", ["", "/ml/lindisc"], ids=["stripped", "passed on"])
def test_links_lead_through_the_root_path(deployed, prefix):
    created = deployed.post(f"{prefix}/train/mse", json=LINE)
    assert created.headers["location"] == f"/ml/lindisc/models/{created.json()['id']}"
    assert succeeded(deployed.post(f"{prefix}/predict", json={"model": created.json()["id"], "samples": [[5]]}))
    assert succeeded(deployed.get(f"{prefix}/openapi.json"))["servers"] == [{"url": "/ml/lindisc"}]
    links = re.findall(r"""["'](/[\w/.-]+\.(?:js|css|json|png))["']""", deployed.get(f"{prefix}/docs").text)
    assert len(links) == 4
    for link in links:
        assert link.startswith("/ml/lindisc/") and deployed.get(prefix + link.removeprefix("/ml/lindisc")).is_success
    assert deployed.get(f"{prefix}/").is_success
    assert "error" in deployed.get(f"{prefix}/v2/models/absent").json()


def test_only_the_named_sites_may_call(deployed, server):
    asking = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization"}
    allowed = deployed.options("/aliases/x", headers={"Origin": APP, **asking})
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, APP)
    assert allowed.headers["access-control-allow-headers"] == "authorization"
    for body, status in ((LINE, 201), ({"options": ENDLESS}, 422)):
        response = deployed.post("/train/mse", json=body, headers={"Origin": APP})
        assert (response.status_code, response.headers["access-control-allow-origin"]) == (status, APP)
        assert "Location" in response.headers["access-control-expose-headers"]
    for target, origin in ((deployed, "https://app.example.org"), (server, APP)):
        preflight = target.options("/aliases/x", headers={"Origin": origin, **asking})
        assert "access-control-allow-origin" not in preflight.headers
        refused(target.post("/train/mse", json=LINE, headers={"Origin": origin}), 403, "foreign_origin")


@pytest.mark.parametrize(
    "flags", [("--cors-origin", "app.example"), ("--cors-origin", "*"), ("--root-path", "ml"), ("--root-path", "//ml")]
)
def test_a_setting_that_cannot_work_or_is_unsafe_stops_the_start(tmp_path, flags):
    result = CliRunner().invoke(main, ["serve", "--read-only", "--data-dir", tmp_path, *flags])
    assert result.exit_code and flags[0] in result.output
