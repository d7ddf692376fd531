"""Clients generated from the committed OpenAPI document by the commands in docs/clients.md, and used unedited."""

import json
import shutil
from importlib.resources import files
from pathlib import Path

import pytest

from tests.documents import ROOT, aimed_at, code_blocks
from tests.external.commands import run
from tests.server import Server

KEY = "a-key-for-generated-clients"
SCENARIOS = Path(__file__).with_name("clients")
# The generator's own jar has Jackson in it.
JARS = (f"{files('openapi_generator_cli')}/openapi-generator.jar", "/usr/share/java/jakarta-annotation-api.jar")
# The docs' example, and the longer program that the same command then runs in its place.
PROGRAMS = {
    "Python": ("example.py", "scenario.py"),
    "TypeScript": ("example.mts", "scenario.mts"),
    "Java": ("Example.java", "Scenario.java"),
}
SEEN = {
    "weights": [pytest.approx(11 / 3), pytest.approx(-4 / 3), pytest.approx(-2 / 3)],
    "string_labels": ["w1", "w2"],
    "integer_labels": [2, 2**40],
    "background": [202, "ready"],
    "record_labels": ["orange", "apple"],
    "alias_moved": True,
    "error": [422, "length_mismatch", "/labels"],
    "without_key": [401, "unauthorized"],
}
UPLOADED = {"dataset": [4, ["crème", "thé"]]}


@pytest.fixture(scope="module")
def keyed(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("keyed"), "--api-key", KEY) as running:
        yield running
        assert '"crash"' not in running.log, running.log


@pytest.mark.parametrize("language", PROGRAMS)
def test_generated_client(language, keyed, tmp_path):
    example_file, scenario_file = PROGRAMS[language]
    (_, generate), (_, example), (_, execute) = code_blocks("clients.md", language)
    shutil.copytree(ROOT / "openapi", tmp_path / "openapi", ignore=shutil.ignore_patterns("node_modules"))
    env = {
        "LINDISC_KEY": KEY,
        "LINDISC_URL": keyed.url,
        "CLASSPATH": ":".join(JARS),
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "npm_config_audit": "false",
        "npm_config_update_notifier": "false",
    }

    def shell(script):
        return run("bash", "-ec", script, cwd=tmp_path, env=env)

    # openapi-python-client leaves out what it cannot express, with only a warning.
    assert "Warning(s) encountered" not in shell(f"exec 2>&1\n{generate}")
    (tmp_path / example_file).write_text(aimed_at(keyed, example))
    assert shell(execute) == "w2\n"

    shutil.copy(SCENARIOS / scenario_file, tmp_path)
    seen = json.loads(shell(execute.replace(Path(example_file).stem, Path(scenario_file).stem)))
    assert seen == (SEEN if language == "Java" else SEEN | UPLOADED)
    assert all(type(label) is int for label in seen["integer_labels"])
    if language == "Java":  # The programs pull in only the classes that they use.
        shell("javac -nowarn -d classes $(find lindisc-java/src/main -name '*.java')")
