"""Generated requests to every operation find no 500 and no reply outside the spec."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.api.running import LINE, metric
from tests.server import Server, succeeded

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance"
)
# Many of the generated names exist, so that requests get past the look-up. No route deletes by the name `kept`.
CONFIG = """
[dictionaries.kept]
values = ["kept"]

[dictionaries.deletable]
values = ["example", "fruit"]

[parameters]
"path.id" = { dictionary = "kept", probability = 0.7 }
"path.name" = { dictionary = "deletable", probability = 0.7 }
"query.model" = { dictionary = "kept", probability = 0.7 }
"body.model" = { dictionary = "kept", probability = 0.7 }
"body.dataset" = { dictionary = "kept", probability = 0.7 }
"""
# Raise these for a longer search.
SEED = os.environ.get("SCHEMATHESIS_SEED", "1")
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "10")


def test_no_500_and_no_reply_outside_the_spec(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    (tmp_path / "sources").mkdir()
    with Server(tmp_path, "--max-seconds", 2, "--source-root", tmp_path / "sources") as server:
        for name in ("kept", "example", "fruit"):
            server.upload(name, b"column_1,y\n1,a\n2,a\n4,b\n5,b\n")
            server.train(**LINE, alias=name)
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--no-color"]
        command += ["--checks", CHECKS, "--seed", SEED, "--max-examples", EXAMPLES, "--no-shrink"]
        command += ["--phases", "examples,coverage,fuzzing", "--generation-database", "none"]
        env = os.environ | {"NO_PROXY": "127.0.0.1"}
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=1200, env=env, check=False)
        print("\n".join(line[:300] for line in run.stdout.splitlines()))
        assert run.returncode == 0, run.stderr

        paths = succeeded(server.get("/openapi.json"))["paths"]
        operations = {operation["operationId"] for path in paths.values() for operation in path.values()}
        asked = server.get("/metrics").text
        assert not [name for name in operations if f'operation="{name}"' not in asked]
        assert metric(server, "lindisc_request_duration_seconds_count", status="500") == 0
    assert not [line for line in map(json.loads, server.log.splitlines()) if line["event"] == "crash"]
