"""From an uploaded file of any format to a stored table."""

import codecs
import re
from collections.abc import Iterable
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

from lindisc.errors import quoted
from lindisc.schemas.datasets import FileParameters, SpellingParameters
from lindisc.tables.readers.delimited import SEPARATORS
from lindisc.tables.readers.formats import Format, first_bytes, format_of
from lindisc.tables.readers.opened import ReadRequest, unsettled, unsupported_format
from lindisc.tables.readers.packing import BYTE_ORDER_MARKS, as_utf8, gunzipped, is_workbook, unzipped
from lindisc.tables.readers.stored import Writer
from lindisc.tables.readers.survey import Surveyed, survey

_GZIP, _ZIP = b"\x1f\x8b", b"PK\x03\x04"


def ingest(source: Path, target: Path, request: ReadRequest, scratch: Path) -> Surveyed:
    """Writes `target`, or raises and leaves none. `scratch` is a folder for an unpacked copy."""
    request = replace(request, options=_checked(request.options))
    options, limits = request.options, request.limits
    limits.check_size(source.stat().st_size)
    with ExitStack() as copies:

        def copy_of(parts: Iterable[bytes]) -> Path:
            copy = copies.enter_context(NamedTemporaryFile(dir=scratch))
            copy.writelines(parts)
            copy.flush()
            return Path(copy.name)

        compression = encoding = None
        if first_bytes(source).startswith(_GZIP):
            source, compression = copy_of(gunzipped(source, limits)), "gzip"
        if first_bytes(source).startswith(_ZIP) and not is_workbook(source):
            source, compression = copy_of(unzipped(source, limits)), "zip"
        first = first_bytes(source)
        if first.startswith(_ZIP) and not is_workbook(source):
            raise unsupported_format("a zip archive within another", "Unpack it, and send the table.")
        if (form := format_of(source, bool(options.separator))).is_text:
            marked = (name for mark, name in BYTE_ORDER_MARKS.items() if first.startswith(mark))
            encoding = next(marked, options.encoding or "utf-8")
            # Runs of rows are cut at line feeds, which a file from an old Mac lacks.
            lacks_feeds = b"\r" in first[:-1] and b"\r\n" not in first and first.count(b"\r") > first.count(b"\n")
            if encoding != "utf-8" or lacks_feeds:
                source = copy_of(as_utf8(source, encoding, None if lacks_feeds and encoding == "utf-8" else ""))
                form = format_of(source, bool(options.separator))
        _refuse_foreign_options(form, options)
        opened = form.open(source, request)
        opened.reading = opened.reading.model_copy(update={"compression": compression, "encoding": encoding})
        try:
            with closing(Writer(target)) as writer:
                return survey(opened, request, writer.write)
        except BaseException:
            target.unlink(missing_ok=True)
            raise


def _refuse_foreign_options(form: Format, options: FileParameters) -> None:
    for name in FileParameters.model_fields.keys() - SpellingParameters.model_fields.keys() - set(form.parameters):
        value = getattr(options, name)
        if value is not None and value is not True:
            raise unsettled("invalid_option", f"`{name}` does not apply to this file, which is {form.name}.", name)


def _checked(options: FileParameters) -> FileParameters:
    """The options with names turned into characters."""
    separator, encoding = options.separator, options.encoding
    if separator is not None:
        separator = (SEPARATORS | {"\\t": "\t"}).get(separator.lower(), separator)
        if not re.fullmatch(r"[\t\x01\x1f !#-*,/:-@\[-`{-~]", separator):
            message = f"`separator` must be {', '.join(SEPARATORS)} or one punctuation mark, not {quoted(separator)}."
            raise unsettled("invalid_option", message, "separator")
    if encoding is not None:
        try:
            "a".encode(encoding)
            encoding = codecs.lookup(encoding).name
        except (LookupError, ValueError):
            message = f"`encoding` {quoted(encoding)} is not a known encoding."
            raise unsettled("invalid_option", message, "encoding") from None
    return options.model_copy(update={"separator": separator, "encoding": encoding})
