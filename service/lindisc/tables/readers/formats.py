"""Tells a file's format from its first bytes. A new format is a reader and one entry of `FORMATS`."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from lindisc.tables.readers.arrow import open_arrow
from lindisc.tables.readers.delimited import open_delimited
from lindisc.tables.readers.json import open_json_array, open_json_lines
from lindisc.tables.readers.libsvm import SIGNATURE, open_libsvm
from lindisc.tables.readers.opened import OpenFile, ReadRequest, unsupported_format
from lindisc.tables.readers.parquet import open_parquet
from lindisc.tables.readers.sheet import open_sheet


class Format(NamedTuple):
    name: str
    signature: bytes
    """A pattern for the first bytes. Those of a text format are in UTF-8 by then."""
    open: Callable[[Path, ReadRequest], OpenFile]
    parameters: tuple[str, ...] = ()
    """Those that it takes besides `decimal`, `missing_values` and `day_first`. A text format takes `encoding`."""

    @property
    def is_text(self) -> bool:
        return "encoding" in self.parameters


FORMATS = (
    Format("parquet", rb"PAR1\x15", open_parquet),
    Format("arrow", rb"ARROW1\0\0|\xff\xff\xff\xff", open_arrow),
    Format("xlsx", rb"PK\x03\x04", open_sheet, ("header", "skip_rows", "sheet")),
    Format("json", rb"\s*\[\s*(?:\{|\]\s*\Z)", open_json_array, ("encoding",)),
    # Also under a comment or a code fence, so that this is refused as JSON and not read as CSV.
    Format("jsonl", rb'\s*(?:(?:#|//|```)[^\r\n]*+\s*)*\{\s*["}]', open_json_lines, ("encoding",)),
    Format("libsvm", SIGNATURE, open_libsvm, ("encoding",)),
    Format("csv", b"", open_delimited, ("separator", "header", "skip_rows", "encoding")),
)

_UNPACK = "Unpack it, and send the table."
_REFUSED: tuple[tuple[bytes, str] | tuple[bytes, str, str], ...] = (
    (rb"\xd0\xcf\x11\xe0", "an xls workbook or another old Office file, or one with a password"),
    (rb"\x1f\x8b", "packed twice", _UNPACK),
    (rb"BZh[1-9]1AY", "packed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "packed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "packed with Zstandard", _UNPACK),
    (rb"\x04\x22\x4d\x18", "packed with LZ4", _UNPACK),
    (rb"7z\xbc\xaf|Rar!\x1a", "a 7z or RAR archive", _UNPACK),
    (rb"(?s).{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"%PDF-", "a PDF document"),
    (rb"\{\\rtf", "an RTF document"),
    (
        rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*|RIFF....WEBP|BM....\0\0\0\0|\0...ftyp(?:heic|avif)",
        "an image",
    ),
    (rb"\$FL[23]@", "an SPSS file"),
    (rb"(?s)<stata_dta>|[\x6e-\x73][\x01\x02]\x01\0", "a Stata file"),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}", "a SAS file"),
    (rb"RD[XA][23]\n|X\n\0\0\0", "an R data file"),
    (rb"MATLAB \d", "a MATLAB file"),
    (rb"\x89HDF", "an HDF5 file"),
    (rb"\x93NUMPY", "a NumPy array"),
    (rb"\x80[\x02-\x05][\x95c}(\]]", "a Python pickle"),
    (rb"SQLite format 3\0", "an SQLite database"),
    (rb"(?s).{8}DUCK.\0", "a DuckDB database"),
    (rb"Obj\x01", "an Avro file"),
    (rb"ORC[^ -~\r\n\t]|ORC\n[\0-\x08]", "an ORC file"),
    (rb"FEA1\0", "a Feather file of version 1"),
    (rb"(?i)\s*<(?:!doctype|html|table|svg|\?xml)", "an HTML or XML document"),
    (rb"(?i)\s*(?:%[^\n]*+\s*)*@relation\s", "a Weka ARFF file"),
    (
        rb"[^\n]*\t[^\n]*\n(?:(?:[cdst]|continuous|discrete|string|time|\w+(?: \w+)+)?[\t\r\n])+?"
        rb"(?:(?:[cimw]|ignore|meta|weight)?\t)*(?:class|c(?=[\t\r\n]*\t\t))[\t\r\n]",
        "an Orange table",
        "Remove its second and third lines, which give types and roles.",
    ),
    (rb"\s*\[\s*\[", "a JSON array of arrays", "Send an array of objects, or these rows as `samples`."),
    (rb"--\S+\r\nContent-Disposition", "a form upload", "Send the file itself as the body."),
)


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 14)


def format_of(path: Path, has_separator: bool = False) -> Format:
    """Times of day between spaces can look like LIBSVM, so a separator that was asked for rules that out."""
    first = first_bytes(path).removeprefix(codecs.BOM_UTF8)
    for pattern, *refusal in _REFUSED:
        if re.match(pattern, first):
            raise unsupported_format(*refusal)
    possible = (form for form in FORMATS if not (has_separator and form.name == "libsvm"))
    return next(form for form in possible if re.match(form.signature, first))
