"""The OpenAPI document: up to date, valid, described throughout, and with examples that work."""

import json
import re

import pyarrow
import pytest
from openapi_spec_validator import validate
from pyarrow import parquet

from tests.documents import ROOT
from tests.server import Server, succeeded


@pytest.fixture(scope="module")
def spec(server):
    return succeeded(server.get("/openapi.json"))


def operations(spec):
    return [(method, path, entry) for path, methods in spec["paths"].items() for method, entry in methods.items()]


def parts(value):
    """Every object in a document."""
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from parts(child)


def test_the_committed_document_is_the_one_served(spec):
    committed = json.loads((ROOT / "openapi/openapi.json").read_text())
    if committed != spec:
        pytest.fail("Run: lindisc openapi > openapi/openapi.json")


def test_it_is_valid(spec):
    validate(spec)
    referenced = {part["$ref"].rpartition("/")[2] for part in parts(spec) if "$ref" in part}
    assert referenced == {*spec["components"]["schemas"], *spec["components"]["headers"]}


def test_everything_is_described(spec):
    things = {}
    for name, schema in spec["components"]["schemas"].items():
        things |= {name: schema} | {f"{name}.{field}": part for field, part in schema.get("properties", {}).items()}
    for _, _, entry in operations(spec):
        name = entry["operationId"]
        things |= {name: entry} | {f"{name}?{part['name']}": part for part in entry.get("parameters", ())}
    assert len(things) > 300
    assert [name for name, thing in things.items() if not thing.get("description")] == []


def test_it_is_shaped_for_generators(spec):
    names = [entry["operationId"] for _, _, entry in operations(spec)]
    assert len(set(names)) == len(names)
    assert all(re.fullmatch(r"[a-z]+([A-Z][a-z]+)*", name) for name in names)
    assert all(re.fullmatch(r"([A-Z][a-z]+)+", name) for name in spec["components"]["schemas"])
    for _, path, entry in operations(spec):
        # Generators send the first media type. Only the inference protocol has a second, for binary tensors.
        media = list(entry.get("requestBody", {"content": [None]})["content"])
        assert media[1:] == (["application/octet-stream"] if path.endswith("/infer") else [])
    for part in parts(spec):
        if part.get("type") in ("number", "integer"):
            assert part["format"] in ("double", "int64")
        assert "prefixItems" not in part
        assert sum(choice.get("type") != "null" for choice in part.get("anyOf", ())) <= 1, part


def test_errors_have_the_body_of_their_protocol(spec):
    for _, path, entry in operations(spec):
        errors = {status: reply["content"] for status, reply in entry["responses"].items() if status >= "400"}
        inference = path.startswith("/v2")
        kind, name = ("application/json", "InferenceError") if inference else ("application/problem+json", "Problem")
        assert all(
            content == {kind: {"schema": {"$ref": f"#/components/schemas/{name}"}}} for content in errors.values()
        )
        assert ("422" in errors) != inference


@pytest.fixture
def linking_server(tmp_path):
    """It has the folder that the example of linking names."""
    (tmp_path / "sales/2026").mkdir(parents=True)
    parquet.write_table(pyarrow.table({"units": [1, 2]}), tmp_path / "sales/2026/january.parquet")
    with Server(tmp_path / "server", "--source-root", tmp_path) as running:
        yield running


def test_every_example_works(linking_server, spec):
    tried = 0
    # The other examples use the aliases that the training ones set, and an update needs a criterion that has updates.
    in_order = sorted(operations(spec), key=lambda found: ("/train/" not in found[1], found[1] == "/train/mse"))
    for method, path, entry in in_order:
        body = entry.get("requestBody", {}).get("content", {}).get("application/json", {})
        for example in body.get("examples", {}).values():
            version = succeeded(linking_server.get("/models/example"))["id"] if "{version}" in path else None
            address = path.format(id="example", name="example", version=version)
            response = linking_server.request(method, address, json=example["value"])
            assert response.is_success, (path, response.text)
            assert str(response.status_code) in entry["responses"]
            tried += 1
    assert tried >= 20


def test_the_browser_needs_no_other_host(server):
    page = server.get("/docs").text
    assets = re.findall(r'(?:src|href)="([^"]+)"', page)
    assert len(assets) >= 2
    assert "://" not in page
    assert all(re.match("/[^/]", asset) and server.get(asset).is_success for asset in assets)
    assert '"validatorUrl": null' in page
