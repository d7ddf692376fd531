import csv
import pickle
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lindisc.errors import Conflict, InvalidInput, TooLarge
from lindisc.schemas.datasets import FileParameters
from lindisc.tables.readers.linked import describe_parquet, linked_extents
from lindisc.tables.readers.opened import ReadRequest
from lindisc.tables.readers.output import CsvWriter
from lindisc.tables.sources import FileSource
from lindisc.tables.table import Texts
from tests.files.conftest import LIMITS, SMALL_BLOCKS, Result
from tests.files.test_formats import TABLE, VALUES, arrow, parquet


def link(folder, *tables, limits=LIMITS, **options):
    folder.mkdir(exist_ok=True)
    files = [folder / f"{number}.parquet" for number in range(len(tables))]
    for table, path in zip(tables, files, strict=True):
        pq.write_table(table, path, **options)
    ingested = describe_parquet(files, folder.parent, ReadRequest(FileParameters(), limits))
    return Result(ingested, FileSource(ingested.columns, linked_extents(files, folder.parent, len(ingested.columns))))


def test_stored_pieces_travel_and_map_the_file_only_while_used(read):
    values = np.arange(2_500_000) / 2
    pieces = pickle.loads(pickle.dumps(read(arrow(pa.table({"x": values}))).table.pieces))

    def is_mapped():
        return any(Path(mapping.path) == pieces[0].extent.path for mapping in psutil.Process().memory_maps())

    assert len(pieces) > 1
    assert not is_mapped()
    last = pieces[-1].open().numbers("x")
    assert is_mapped()
    assert not last.flags.writeable
    np.testing.assert_array_equal(last, values[pieces[-1].start :])
    del last
    assert not is_mapped()


def test_linked_files_read_as_an_upload_does(read, tmp_path):
    reordered = TABLE.select(["town", "ok", "n", "x"]).set_column(2, "n", pa.array([1, 2, 3], pa.int8()))
    linked = link(tmp_path / "files", TABLE, reordered, row_group_size=2)
    assert linked.ingested.columns == read(parquet(pa.concat_tables([TABLE, TABLE]))).ingested.columns
    assert linked.values == {name: cells * 2 for name, cells in VALUES.items()}
    assert pickle.loads(pickle.dumps(linked.table.pieces[1])).open().numbers("n").tolist() == [1, 2, 3]


def test_a_linked_column_may_be_all_null_in_some_files(tmp_path):
    blank = pa.table({"x": pa.nulls(1), "town": pa.nulls(1)})
    linked = link(tmp_path, blank, pa.table({"x": [1.5], "town": ["a"]}), blank)
    assert linked.values == {"x": [None, 1.5, None], "town": [None, "a", None]}


def test_a_linked_infinity_is_a_stray_cell(tmp_path):
    linked = link(tmp_path, pa.table({"x": [1.0, 2.0]}), pa.table({"x": [3.0, -np.inf]}))
    assert (linked["x"].type, linked["x"].problem_row) == ("mixed", 4)
    with pytest.raises(InvalidInput, match="Row 4, column 'x'"):
        linked.numbers("x")


def test_a_linked_file_that_changes_is_a_conflict(tmp_path):
    piece = link(tmp_path, TABLE).table.pieces[0]
    chunk = piece.open()
    pq.write_table(TABLE.slice(1), tmp_path / "0.parquet")
    for use in (piece.open, lambda: chunk.numbers("x")):
        with pytest.raises(Conflict, match=r"0\.parquet"):
            use()


@pytest.mark.parametrize("other", [{"x": ["a"]}, {"x": [1], "y": [2]}])
def test_linked_files_must_have_the_same_columns(tmp_path, other):
    with pytest.raises(InvalidInput, match=r"1\.parquet.*same columns"):
        link(tmp_path, pa.table({"x": [1]}), pa.table(other))


def test_a_row_group_that_cannot_fit_is_refused(tmp_path):
    table = pa.table({"x": np.zeros(400_000)})
    with pytest.raises(TooLarge, match="smaller row groups"):
        link(tmp_path, table, limits=SMALL_BLOCKS)
    assert link(tmp_path, table, limits=SMALL_BLOCKS, row_group_size=50_000).table.count == 400_000


def test_partition_folders_are_columns(tmp_path):
    linked = link(tmp_path / "year=2024", TABLE)
    assert (linked.numbers("year"), linked["year"].verbatim) == ([2024] * 3, False)


def test_scores_round_trip_and_formulas_stay_text(tmp_path):
    levels = ["=1+1", "-1", "-1.5e3", "+cmd", " @x", "-2+3", 'a,"b"\n', "<=50K"]
    scores = np.array([0.1 + 0.2, 1e-300, -1e300, 1 / 3, 0, 1, 2, 3, np.nan])
    with CsvWriter(path := tmp_path / "scores.csv", ["=label", "a,b"]) as writer:
        for _ in range(2):
            writer.write([Texts(np.array([*range(8), -1]), levels), scores])
    with path.open(newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=label", "a,b"]
    assert [row[0] for row in rows] == ["'=1+1", "-1", "-1.5e3", "'+cmd", "' @x", "'-2+3", *levels[6:], ""] * 2
    assert [float(row[1]) for row in rows[:8]] == scores[:8].tolist()
    assert rows[8] == ["", ""]
