"""From an uploaded file of any format to a typed Arrow file."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from lindisc.errors import InvalidInput, quoted
from lindisc.tables.readers.arrow import open_arrow
from lindisc.tables.readers.convert import convert
from lindisc.tables.readers.delimited import open_delimited
from lindisc.tables.readers.dialect import SEPARATORS
from lindisc.tables.readers.json_lines import open_json_lines
from lindisc.tables.readers.lines import wrong_encoding
from lindisc.tables.readers.options import Format, Ingested, ReadLimits, ReadOptions
from lindisc.tables.readers.parquet import open_parquet_upload
from lindisc.tables.readers.sheet import open_sheet
from lindisc.tables.readers.source import Source, check_size, check_width, damaged

__all__ = ["Ingested", "ingest"]

_GZIP = b"\x1f\x8b"
_BINARY: dict[bytes, Format] = {
    rb"PAR1\x15": "parquet",
    rb"ARROW1\0\0": "arrow",
    rb"\xff\xff\xff\xff": "arrow",
    rb"PK\x03\x04": "xlsx",
}
_REFUSED = {
    rb"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password",
    rb"\x1f\x8b": "gzipped twice",
    rb"BZh[1-9]1AY": "packed with bzip2",
    rb"\xfd7zXZ": "packed with xz",
    rb"\x28\xb5\x2f\xfd": "packed with Zstandard",
    rb"(?s).{257}ustar[\0 ]": "a tar archive",
    rb"%PDF-": "a PDF document",
    rb"(?i)\s*<(?:!doctype|html|\?xml)": "an HTML or XML document",
    rb"\s*\[\s*[\[{]": "a JSON array",
    rb"--\S+\r\nContent-Disposition": "a form upload (send the file itself as the body)",
}
# Also under a comment or a code fence, so that this is refused as JSON and not read as CSV.
_JSON_LINES = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:(?:#|//|```)[^\r\n]*+\s*)*\{\s*["}]')
_OPTIONS: dict[Format, set[str]] = {
    "csv": {"separator", "decimal", "header", "skip_rows", "encoding"},
    "xlsx": {"header", "skip_rows", "sheet"},
    "jsonl": {"encoding"},
}


def ingest(
    source: Path,
    target: Path,
    options: ReadOptions,
    limits: ReadLimits,
    scratch: Path,
    known_columns: Sequence[str] = (),
    verbatim: Sequence[str] = (),
) -> Ingested:
    """Writes `target`, or raises and leaves none.

    `scratch` is a folder for an unpacked copy. `known_columns` are names that a header would hold, and the columns
    named in `verbatim`, in any letter case, keep their exact text.
    """
    options = _checked(options)
    check_size(source.stat().st_size, limits)
    with ExitStack() as copies:

        def copy_of(parts: Iterable[bytes]) -> Path:
            copy = copies.enter_context(NamedTemporaryFile(dir=scratch))
            copy.writelines(parts)
            copy.flush()
            return Path(copy.name)

        if packed := _first_bytes(source).startswith(_GZIP):
            source = copy_of(_unpacked(source, limits))
        form = _binary_format(_first_bytes(source))
        encoding = None if form else options.encoding or "utf-8"
        if encoding not in (None, "utf-8"):
            source = copy_of(_as_utf8(source, str(encoding)))
        form = form or ("jsonl" if _JSON_LINES.match(_first_bytes(source)) else "csv")
        opened = _open(source, form, options, limits, known_columns)
        opened.reading = replace(opened.reading, compression="gzip" if packed else None, encoding=encoding)
        try:
            ingested = convert(opened, target, limits, known_columns, verbatim)
            check_width(len(ingested.columns), limits)
        except BaseException:
            target.unlink(missing_ok=True)
            raise
        return ingested


def _open(path: Path, form: Format, options: ReadOptions, limits: ReadLimits, known_columns: Sequence[str]) -> Source:
    for option in fields(options):
        value = getattr(options, option.name)
        if value is not None and value is not True and option.name not in _OPTIONS.get(form, ()):
            raise InvalidInput("invalid_option", f"`{option.name}` does not apply to this file, which is {form}.")
    if form == "csv":
        return open_delimited(path, options, limits, known_columns)
    if form == "jsonl":
        return open_json_lines(path, limits)
    if form == "xlsx":
        return open_sheet(path, options, limits, known_columns)
    return open_arrow(path, limits) if form == "arrow" else open_parquet_upload(path, limits)


def _checked(options: ReadOptions) -> ReadOptions:
    """The options with names turned into characters."""
    separator, decimal, encoding = options.separator, options.decimal, options.encoding
    if separator is not None:
        separator = (SEPARATORS | {"\\t": "\t"}).get(separator.lower(), separator)
        if not re.fullmatch(r"[\t\x01\x1f !#-*,/:-@\[-`{-~]", separator):
            message = f"`separator` must be {', '.join(SEPARATORS)} or one punctuation mark, not {quoted(separator)}."
            raise InvalidInput("invalid_option", message)
    if decimal is not None:
        decimal = {"point": ".", "comma": ","}.get(decimal.lower(), decimal)
        if decimal not in (".", ","):
            raise InvalidInput("invalid_option", f"`decimal` must be a point or a comma, not {quoted(decimal)}.")
    if encoding is not None:
        try:
            "a".encode(encoding)
            encoding = codecs.lookup(encoding).name
        except (LookupError, ValueError):
            raise InvalidInput("invalid_option", f"`encoding` {quoted(encoding)} is not a known encoding.") from None
    if (options.skip_rows or 0) < 0:
        raise InvalidInput("invalid_option", "`skip_rows` cannot be negative.")
    return replace(options, separator=separator, decimal=decimal, encoding=encoding)


def _first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4096)


def _binary_format(first: bytes) -> Format | None:
    for pattern, what in _REFUSED.items():
        if re.match(pattern, first.removeprefix(codecs.BOM_UTF8)):
            message = f"The file is {what}. Send CSV, TSV, Parquet, Arrow, JSON Lines or xlsx, plain or gzipped."
            raise InvalidInput("unsupported_format", message)
    return next((form for pattern, form in _BINARY.items() if re.match(pattern, first)), None)


def _unpacked(path: Path, limits: ReadLimits) -> Iterator[bytes]:
    try:
        with gzip.open(path) as file:
            for part in iter(partial(file.read, 1 << 20), b""):
                check_size(file.tell(), limits)
                yield part
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged("The gzip file", error) from None


def _as_utf8(path: Path, encoding: str) -> Iterator[bytes]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            yield from map(str.encode, iter(partial(file.read, 1 << 20), ""))
    except UnicodeError:
        raise wrong_encoding(encoding) from None
