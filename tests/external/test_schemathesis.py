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
# Many of the generated names exist, so that requests get past the look-up.
CONFIG = '[dictionaries.existing]\nvalues = ["example", "fruit"]\n[parameters]\n' + "".join(
    f'"{place}" = {{ dictionary = "existing", probability = 0.7 }}\n'
    for place in ("path.id", "path.name", "query.model", "body.model", "body.dataset")
)
# Raise these for a longer search.
SEED = os.environ.get("SCHEMATHESIS_SEED", "1")
EXAMPLES = os.environ.get("SCHEMATHESIS_EXAMPLES", "10")


def run_schemathesis(server, *flags):
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json", "--no-color"]
    command += ["--checks", CHECKS, "--seed", SEED, "--max-examples", EXAMPLES, "--no-shrink", *flags]
    command += ["--phases", "examples,coverage,fuzzing", "--generation-database", "none"]
    hooks = Path(__file__).with_name("schemathesis_hooks.py")
    env = os.environ | {"NO_PROXY": "127.0.0.1", "SCHEMATHESIS_HOOKS": str(hooks)}
    run = subprocess.run(command, cwd=server.folder, capture_output=True, text=True, timeout=1200, env=env, check=False)
    print("\n".join(line[:300] for line in run.stdout.splitlines()))
    assert run.returncode == 0, run.stderr


def test_no_500_and_no_reply_outside_the_spec(tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    (tmp_path / "sources").mkdir()
    with Server(tmp_path, "--max-seconds", 0.5, "--source-root", tmp_path / "sources") as server:
        for name in ("example", "fruit"):
            server.upload(name, b"column_1,y\n1,a\n2,a\n4,b\n5,b\n")
            server.train(**LINE, alias=name)
        # Deleting comes last, or the others would find nothing.
        for selection in ("--exclude-method", "--include-method"):
            run_schemathesis(server, selection, "DELETE")

        paths = succeeded(server.get("/openapi.json"))["paths"]
        operations = {operation["operationId"] for path in paths.values() for operation in path.values()}
        asked = server.get("/metrics").text
        assert not [name for name in operations if f'operation="{name}"' not in asked]
        assert metric(server, "lindisc_request_duration_seconds_count", status="500") == 0
        assert metric(server, "lindisc_models") > 50
    assert not [line for line in map(json.loads, server.log.splitlines()) if line["event"] == "crash"]
