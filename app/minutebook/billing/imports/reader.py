"""The process that reads one file: a `Task` on stdin, and its `Entries` or a refusal on stdout."""

import codecs
import faulthandler
import io
import os
import sys
import zipfile
import zlib
from zoneinfo import ZoneInfo

import msgspec

from minutebook.billing.imports.reading import MOST_SECONDS, Entries, Task, refusal
from minutebook.errors import InvalidInput
from minutebook.models.billing import MAX_IMPORT_BYTES

_NOT_UTF_8 = "The file is not UTF-8 text. Save it as a calendar, or as CSV in UTF-8."


def read(task: Task) -> Entries:
    name, content = _unpacked(task.content) if task.content.startswith(b"PK\x03\x04") else ("", task.content)
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\x00" in content:
        raise refusal(_NOT_UTF_8)

    entries = Entries(task.span, task.now)
    zone = ZoneInfo(task.timezone)
    try:
        # Each format's imports are slow, and only one is needed.
        if content.lstrip()[:15].upper() == b"BEGIN:VCALENDAR":
            from minutebook.billing.imports.calendars import read_calendar

            read_calendar(content.lstrip(), name, task.email, zone, entries)
        else:
            from minutebook.billing.imports.tables import read_table

            read_table(content.decode(), task.email, task.date_order, zone, entries)
    except UnicodeDecodeError:
        raise refusal(_NOT_UTF_8) from None
    return entries


def _unpacked(archive: bytes) -> tuple[str, bytes]:
    """The name and the content of the one calendar or table in a zip file, as Google exports it."""
    try:
        with zipfile.ZipFile(io.BytesIO(archive)) as files:
            names = [name for name in files.namelist() if not name.startswith("__MACOSX/")]
            wanted = [name for name in names if name.lower().endswith((".ics", ".csv"))]
            if "xl/workbook.xml" in names or "content.xml" in names:
                raise refusal("This is a spreadsheet's own file. Save it as CSV in UTF-8.")
            if len(wanted) != 1:
                listed = ", ".join(repr(name[:100]) for name in (wanted or names)[:10])
                raise refusal(f"This archive has {listed}. Unpack it, and import one calendar or CSV file.")
            with files.open(wanted[0]) as file:
                content = file.read(MAX_IMPORT_BYTES + 1)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise refusal("This archive can't be opened. Unpack it, and import one of its files.") from None
    if len(content) > MAX_IMPORT_BYTES:
        raise refusal("A file to import has at most 32 MB, also once it is unpacked.")
    return os.path.splitext(os.path.basename(wanted[0]))[0], content


def main() -> None:
    # In case the process that waits for this one is killed.
    faulthandler.dump_traceback_later(2 * MOST_SECONDS, exit=True)
    answer: Entries | str
    try:
        answer = read(msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Task))
    except InvalidInput as error:
        answer = str(error)
    sys.stdout.buffer.write(msgspec.msgpack.encode(answer))


if __name__ == "__main__":
    main()
