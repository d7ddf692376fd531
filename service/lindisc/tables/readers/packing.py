"""Takes a table out of gzip or a zip archive, and turns its text into UTF-8."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from lindisc.errors import InvalidInput, listed
from lindisc.tables.readers.opened import ReadLimits, damaged, no_rows, unsettled, unsupported_format

_ARCHIVES = {
    "word/document.xml": "a Word document",
    "ppt/presentation.xml": "a PowerPoint presentation",
    "xl/workbook.bin": "an xlsb workbook",
    "meta-inf/manifest.xml": "an OpenDocument file, such as ods",
    "index/document.iwa": "an Apple Numbers or Pages document",
}
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@contextmanager
def unpacking(what: str) -> Iterator[None]:
    try:
        yield
    except (
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        EOFError,
        zlib.error,
        RuntimeError,
        ValueError,
        OverflowError,
    ) as error:
        raise damaged(what, error) from None


def member_name(member: zipfile.ZipInfo) -> str:
    """Some writers part folders with backslashes."""
    return member.filename.replace("\\", "/").lstrip("/")


def is_workbook(path: Path) -> bool:
    with unpacking("The zip archive"), zipfile.ZipFile(path) as archive:
        names = {member_name(member).lower() for member in archive.infolist()}
    for name in names.intersection(_ARCHIVES):
        raise unsupported_format(_ARCHIVES[name])
    return "xl/workbook.xml" in names


def gunzipped(path: Path, limits: ReadLimits) -> Iterator[bytes]:
    with unpacking("The gzip file"), gzip.open(path) as file:
        yield from _parts(file, limits)


def unzipped(path: Path, limits: ReadLimits) -> Iterator[bytes]:
    """The archive's one file, apart from what macOS adds."""
    with unpacking("The zip archive"), zipfile.ZipFile(path) as archive:
        files = [member for member in archive.infolist() if not member.is_dir()]
        shown = [member for member in files if not PurePosixPath(member_name(member)).name.startswith(".")]
        if not shown:
            raise no_rows()
        if len(shown) > 1:
            what = f"a zip archive of several files: {listed(list(map(member_name, shown)))}"
            raise unsupported_format(what, "Unpack it, and send one table.")
        if shown[0].flag_bits & 1:
            raise unsupported_format("a zip archive with a password", "Unpack it, and send the table.")
        limits.check_size(shown[0].file_size)
        with archive.open(shown[0]) as file:
            yield from _parts(file, limits)


def _parts(file: IO[bytes] | gzip.GzipFile, limits: ReadLimits) -> Iterator[bytes]:
    for part in iter(partial(file.read, 1 << 20), b""):
        limits.check_size(file.tell())
        yield part


def as_utf8(path: Path, encoding: str, newline: str | None) -> Iterator[bytes]:
    try:
        with path.open(encoding=encoding, newline=newline) as file:
            yield from map(str.encode, iter(partial(file.read, 1 << 20), ""))
    except UnicodeError:
        raise wrong_encoding(encoding) from None


def wrong_encoding(encoding: str, where: str = "") -> InvalidInput:
    message = (
        f"The file is not {encoding} text{where}. If it is text, name its `encoding`, such as cp1252 or utf-16-le. "
        "The other formats are Parquet, Arrow and xlsx."
    )
    return unsettled("wrong_encoding", message, "encoding")
