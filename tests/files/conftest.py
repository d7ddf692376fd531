import itertools
from dataclasses import dataclass

import numpy as np
import pytest

from lindisc.schemas.datasets import FileParameters
from lindisc.tables.readers.ingest import ingest
from lindisc.tables.readers.opened import ReadLimits, ReadRequest
from lindisc.tables.readers.stored import stored_extents
from lindisc.tables.readers.survey import Surveyed
from lindisc.tables.sources import FileSource

LIMITS = ReadLimits(max_bytes=1 << 28, max_columns=5000, memory=1 << 30)
SMALL_BLOCKS = ReadLimits(max_bytes=1 << 28, max_columns=5000, memory=1 << 22)


@dataclass
class Result:
    ingested: Surveyed
    table: FileSource

    def __getitem__(self, name):
        return next(column for column in self.ingested.columns if column.name == name)

    @property
    def types(self):
        return {column.name: column.type for column in self.ingested.columns}

    @property
    def notices(self):
        return [notice.code for notice in self.ingested.notices]

    def numbers(self, name):
        values = np.concatenate([piece.open().numbers(name) for piece in self.table.pieces])
        return [None if np.isnan(value) else value for value in values.tolist()]

    def texts(self, name, method="texts"):
        parts = [getattr(piece.open(), method)(name) for piece in self.table.pieces]
        return [None if code < 0 else part.levels[code] for part in parts for code in part.codes.tolist()]

    @property
    def values(self):
        return {
            name: self.numbers(name) if kind in ("number", "integer") else self.texts(name)
            for name, kind in self.types.items()
            if kind != "unsupported"
        }


@pytest.fixture
def read(tmp_path):
    """Ingests text or bytes."""
    numbers = itertools.count()

    def read(content, limits=LIMITS, known_columns=(), verbatim=(), **options):
        source, target = tmp_path / "upload", tmp_path / f"{next(numbers)}.arrow"
        source.write_bytes(content.encode() if isinstance(content, str) else content)
        request = ReadRequest(FileParameters(**options), limits, known_columns, verbatim)
        ingested = ingest(source, target, request, tmp_path)
        extents = stored_extents(target, [column.name for column in ingested.columns], ingested.positions)
        table = FileSource(ingested.columns, extents, ingested.given)
        assert table.count == ingested.rows
        return Result(ingested, table)

    return read
