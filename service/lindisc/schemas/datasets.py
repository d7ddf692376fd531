"""A stored table, as it is shown."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from lindisc.schemas.common import Caution, Reply
from lindisc.schemas.names import ColumnName, Name
from lindisc.settings import MAX_MISSING_WORDS, MAX_NAME_LENGTH


class SpellingParameters(BaseModel, use_attribute_docstrings=True, extra="forbid"):
    """Query parameters that say how cells are spelt, in any format."""

    decimal: Literal[".", ",", "point", "comma"] | None = None
    """The decimal mark."""
    missing_values: Annotated[
        list[Annotated[str, Field(max_length=MAX_NAME_LENGTH)]], Field(max_length=MAX_MISSING_WORDS)
    ] = Field(default_factory=list)
    """A word that means missing, in place of the usual ones. Repeatable. An empty cell always does."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February, where no other cell tells."""


class FileParameters(SpellingParameters):
    """Query parameters that settle what a file leaves ambiguous."""

    separator: Annotated[str, Field(min_length=1, max_length=10)] | None = None
    """The character between cells."""
    header: bool | None = None
    """Whether the first row holds the names of the columns."""
    skip_rows: Annotated[int, Field(ge=0, le=100_000)] | None = None
    """The lines above the table."""
    encoding: Annotated[str, Field(min_length=1, max_length=40)] | None = None
    """The text encoding, if it is not UTF-8."""
    sheet: Annotated[str, Field(min_length=1, max_length=100)] | None = None
    """The sheet of an xlsx workbook."""


class UploadParameters(FileParameters):
    """How to read a file, and what to record of it."""

    file_name: Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)] | None = None
    """The file's own name, which the models that learn from it record."""


class ScoreFileParameters(FileParameters):
    """What to score a file with, and what to answer."""

    model: Name
    """The id of a model, or an alias."""
    keep: Annotated[list[ColumnName], Field(max_length=100)] = Field(default_factory=list)
    """A column to carry through to the answer, such as an id. Repeat the parameter for more."""
    probabilities: bool = False
    """Also give each class's probability."""
    explain: Annotated[int, Field(ge=0, le=20)] = 0
    """Also give this many of each row's strongest terms, with what each adds to its score."""


class FileReading(Reply):
    """How a file was understood."""

    format: str
    """The file's format."""
    compression: str | None = None
    """What it was compressed with."""
    separator: str | None = None
    """The character between cells."""
    decimal: str | None = None
    """The decimal mark."""
    thousands: str | None = None
    """The mark between groups of digits."""
    header: bool | None = None
    """Whether the first row held the names of the columns."""
    skip_rows: int | None = None
    """The lines above the table."""
    encoding: str | None = None
    """The text encoding."""
    sheet: str | None = None
    """The sheet that was read."""
    sheets: list[str] | None = None
    """The visible sheets of the workbook."""
    missing_values: list[str] | None = None
    """The words that mean missing, in any letter case."""
    day_first: bool | None = None
    """The order of day and month, if it was given."""


class DatasetColumn(Reply):
    """A column, judged on the whole file."""

    name: str
    """Its name; `column_1`, `column_2`, ... in a file with no header."""
    type: Literal["number", "integer", "boolean", "text", "date", "mixed", "empty", "sparse", "unsupported"]
    """`mixed` is numbers with stray cells; `unsupported` cannot be a feature."""
    missing: int
    """Its missing cells."""
    minimum: float | None = None
    """Its least number."""
    maximum: float | None = None
    """Its greatest number."""
    mean: float | None = None
    """The mean of its numbers."""
    distinct: int | None = None
    """Its different values; an estimate when there are very many."""
    examples: list[str]
    """A few of its values."""
    problem: str | None = None
    """Why it cannot be used as it is."""
    strays: list[str] = Field(default_factory=list)
    """Of a `mixed` column, up to 20 of the different cells that are no numbers."""
    role: Literal["index", "identifier", "prose", "group"] | None = None
    """A saved index, an id, sentences, or an id that repeats. Training leaves the first two out unless told."""


class DatasetSummary(Reply):
    """A dataset without its columns."""

    name: str
    """Its name."""
    rows: int
    """Its rows."""
    created_at: str
    """When it was stored, in RFC 3339 form."""
    source: str | None = None
    """Of a linked dataset, its path under `--source-root`."""
    file_name: str | None = None
    """The name of the file that it was read from, if that was given."""
    digest: str | None = None
    """The SHA-256 of the bytes that were uploaded, in hexadecimal."""


class Dataset(DatasetSummary):
    """A stored table."""

    columns: list[DatasetColumn]
    """Its columns, in the file's order."""
    reading: FileReading
    """How the file was understood."""
    warnings: list[Caution]
    """What to know about the file."""


class DatasetList(Reply):
    """Every dataset."""

    items: list[DatasetSummary]
    """Sorted by name."""


class DatasetRows(Reply):
    """The first rows of a dataset."""

    columns: list[str]
    """The names of the columns shown."""
    rows: list[list[Any]]
    """A number, a string or null per column."""
