"""Parquet data that stays where it lies, under `--source-root`."""

import os
import shutil

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lindisc.datasets.linking import list_source, unchanged
from lindisc.errors import Conflict, Forbidden
from tests.awkward_table import link
from tests.server import Server, refused, succeeded

SMALL = pa.table({"x": [1.0, 2.0, 4.0, 5.0], "y": ["a", "a", "b", "b"]})


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """With neighbours that must stay out of reach."""
    top = tmp_path_factory.mktemp("links")
    for name in ("root", "root-private"):
        (top / name).mkdir()
        pq.write_table(SMALL, top / name / "table.parquet")
    (top / "root" / "up").symlink_to(top)
    (top / "root" / "private.parquet").symlink_to(top / "root-private" / "table.parquet")
    (top / "root" / "dangling.parquet").symlink_to(top / "root-private" / "absent.parquet")
    return top / "root"


@pytest.fixture(scope="module")
def linking(tmp_path_factory, root):
    with Server(tmp_path_factory.mktemp("server"), "--source-root", root) as server:
        yield server
        assert '"crash"' not in server.log, server.log


@pytest.fixture
def folder(root, tmp_path):
    """The small table, in two files."""
    folder = root / tmp_path.name
    folder.mkdir()
    pq.write_table(SMALL.slice(0, 2), folder / "part-2.parquet")
    pq.write_table(SMALL.slice(2), folder / "part-10.parquet")
    return folder


def try_link(server, path):
    return server.post("/datasets/attempt/link", json={"path": str(path)})


def try_training(server, name):
    return server.post("/train/mse", json={"dataset": name, "label": "y"})


def test_linking_is_off_by_default(server):
    assert "--source-root" in refused(try_link(server, "table.parquet"), 403, "linking_off")["detail"]


def test_a_linked_file_is_used_like_any_dataset_and_never_touched(linking, root):
    content = (root / "table.parquet").read_bytes()
    response = linking.post("/datasets/small/link", json={"path": "table.parquet"})
    assert (response.status_code, response.headers["location"]) == (201, "/datasets/small")
    assert (response.json()["rows"], response.json()["source"]) == (4, "table.parquet")
    model = succeeded(try_training(linking, "small"))
    assert [*model["weights"][0], *model["bias"]] == pytest.approx([0.6, -1.8])
    assert linking.predict(model, dataset="small")["labels"] == ["a", "a", "b", "b"]
    assert linking.evaluate(model, dataset="small")["accuracy"] == 1
    assert not list(linking.data_dir.glob("datasets/*"))

    assert linking.post("/datasets/small/link", json={"path": "./table.parquet"}).status_code == 200
    assert linking.delete("/datasets/small").status_code == 204
    assert (root / "table.parquet").read_bytes() == content


def test_a_folder_is_read_in_natural_order_and_each_file_once(linking, folder):
    (folder / "_SUCCESS").touch()
    (folder / ".part-11.parquet").touch()
    (folder / "notes.txt").touch()
    (folder / "same.parquet").symlink_to("part-2.parquet")
    (folder / "loop").symlink_to(folder)
    (folder / "z").mkdir()
    pq.write_table(pa.table({"y": ["b"], "x": [6]}), folder / "z" / "late.parquet")
    (warning,) = link(linking, "parts", folder.name)["warnings"]
    assert warning["code"] == "files_ignored"
    assert "notes.txt" in warning["message"]
    assert [x for x, _ in succeeded(linking.get("/datasets/parts/rows"))["rows"]] == [1, 2, 4, 5, 6]


def test_a_folder_may_have_more_files_than_a_process_may_open(linking, folder):
    for index in range(100, 200):
        shutil.copy(folder / "part-2.parquet", folder / f"part-{index}.parquet")
    link(linking, "many", folder.name)
    for job in linking.processes()[1:]:
        job.rlimit(psutil.RLIMIT_NOFILE, (64, 64))
    assert succeeded(try_training(linking, "many"))["report"]["samples"] == 204


def test_refusals_are_alike_whatever_lies_outside(linking, root):
    paths = [
        root / "table.parquet",
        "../root-private/table.parquet",
        "../root-private/absent.parquet",
        "private.parquet",
        "dangling.parquet",
        "up/root/table.parquet",
        "up/absent/table.parquet",
    ]
    details = [refused(try_link(linking, path), 403, "outside_source_root")["detail"] for path in paths]
    assert len({detail.partition(" leads ")[2] for detail in details}) == 1
    assert not any("root-private" in detail for detail in details[3:])


@pytest.mark.parametrize("target", ["root-private", "root-private/table.parquet"])
def test_a_link_inside_a_folder_cannot_lead_out_then_or_later(linking, root, folder, target):
    link(linking, "later", folder.name)
    (folder / "part-10.parquet").unlink()
    (folder / "part-10.parquet").symlink_to(root.parent / target)
    refused(try_link(linking, folder.name), 403, "outside_source_root")
    refused(try_training(linking, "later"), 403, "outside_source_root")
    refused(linking.get("/datasets/later/rows"), 403, "outside_source_root")


def test_what_is_not_parquet_data_is_refused(linking, root, folder):
    os.mkfifo(folder / "pipe")
    (folder / "circle").symlink_to("circle")
    (folder / "empty").mkdir()
    (folder / "delta" / "_delta_log").mkdir(parents=True)
    (folder / "text.parquet").write_text("x,y\n1,a\n")
    for name in ("absent", "pipe", "circle", "delta", "part-2.parquet/below", "nul\0", "long" * 100):
        refused(try_link(linking, f"{folder.name}/{name}"), 422, "unusable_source")
    refused(try_link(linking, f"{folder.name}/empty"), 422, "empty_file")
    problem = refused(try_link(linking, f"{folder.name}/text.parquet"), 422, "unreadable_file")
    assert str(root) not in problem["detail"]
    refused(try_link(linking, ""), 422, "invalid_request")


CHANGES = {
    "Rewritten": lambda folder: pq.write_table(SMALL, folder / "part-2.parquet"),
    "Added": lambda folder: pq.write_table(SMALL, folder / "part-3.parquet"),
    "Removed": lambda folder: (folder / "part-2.parquet").unlink(),
    "does not exist": shutil.rmtree,
}


@pytest.mark.parametrize("change", CHANGES)
def test_files_that_changed_since_linking_are_refused(linking, folder, change):
    link(linking, "changed", folder.name)
    CHANGES[change](folder)
    assert change in refused(try_training(linking, "changed"), 409, "dataset_changed")["detail"]


@pytest.mark.parametrize("change", CHANGES)
def test_files_that_change_while_in_use_fail_the_work(root, folder, change):
    stamps = list_source(root, folder.name).stamps
    with pytest.raises(Conflict, match=change), unchanged(root, folder.name, stamps):
        CHANGES[change](folder)


def test_a_link_is_off_again_without_a_root(root, folder):
    with pytest.raises(Forbidden, match="--source-root"), unchanged(None, folder.name, {}):
        pass


def test_folders_named_key_and_value_are_columns(linking, folder):
    for region, rows in (("north", SMALL[:2]), ("south%20east", SMALL[2:]), ("none", SMALL[:1])):
        (part := folder / "sales" / f"region={region}").mkdir(parents=True)
        pq.write_table(rows, part / "part.parquet")
    body = {"path": f"{folder.name}/sales"}
    succeeded(linking.post("/datasets/parted/link", json=body, params={"missing_values": "none"}))
    assert [row[2] for row in linking.get("/datasets/parted/rows").json()["rows"]] == [
        None,
        *["north"] * 2,
        *["south east"] * 2,
    ]
    assert "region=north" in linking.train(dataset="parted", label="y")["feature_names"]


@pytest.mark.parametrize(
    ("marker", "name"),
    [("_delta_log/0.json", "Delta"), (".hoodie/hoodie.properties", "Hudi"), ("metadata/v1.metadata.json", "Iceberg")],
)
def test_a_table_format_is_refused_from_any_depth(linking, folder, marker, name):
    for file in (folder / "table" / marker, data := folder / "table" / "data" / "day=1" / "part.parquet"):
        file.parent.mkdir(parents=True)
        file.touch()
    for path in (data, *data.parents[:4]):
        assert name in refused(try_link(linking, path.relative_to(folder.parent)), 422)["detail"]
