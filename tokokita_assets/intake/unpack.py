"""Open an inbox file as the tables that it holds: tell the formats apart and unpack archives."""

import gzip
import hashlib
import re
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple, cast

from tokokita_assets.errors import PipelineError, refusal
from tokokita_assets.intake import limits
from tokokita_assets.intake.file_kinds import refuse_by_parts
from tokokita_assets.intake.listing import is_passed_over

_ZIP, _GZIP, _OLD_EXCEL = b"PK", b"\x1f\x8b", b"\xd0\xcf\x11\xe0"
_WORKBOOK_MARKS = {"[Content_Types].xml", "mimetype"}
_XLSX_SHEET = re.compile(r"xl/worksheets/sheet\d+\.xml")
_BLOCK_BYTES = 4 << 20
# A tag at the very start, or a table after a plain title.
_MARKUP = re.compile(
    rb"(\xef\xbb\xbf|\xff\xfe|\xfe\xff)?(\s*<[?!a-z][^<>]*[<>]|[\w .:/()-]*\s*<(table|html)\b)", re.IGNORECASE
)


class Member(NamedTuple):
    name: str
    file: IO[bytes]
    is_workbook: bool


def digest_of_file(file: IO[bytes]) -> str:
    file.seek(0)
    return hashlib.file_digest(file, "sha256").hexdigest()[:32]  # type: ignore[call-overload, no-any-return]


def members(name: str, file: IO[bytes], scratch: Path, *, nested: bool = False) -> Iterator[Member]:
    """Formats are told by content, since exports often carry the wrong extension."""
    file.seek(0)
    magic = file.read(4)
    file.seek(0)
    with _unpacking(name):
        if magic.startswith(_GZIP):
            _refuse_nested(nested)
            with _unpacked(cast(IO[bytes], gzip.GzipFile(fileobj=file)), scratch) as inner:
                yield from members(name, inner, scratch, nested=True)
        elif magic.startswith(_ZIP) and not magic[2:].isalnum():
            archive = zipfile.ZipFile(file)
            refuse_by_parts(archive.namelist())
            if _WORKBOOK_MARKS.intersection(archive.namelist()):
                _check_workbook(archive)
                yield Member(name, file, is_workbook=True)
            else:
                _refuse_nested(nested)
                yield from _archive_members(name, archive, scratch)
        else:
            yield Member(name, file, is_workbook=magic == _OLD_EXCEL or is_markup(file))


def is_markup(file: IO[bytes]) -> bool:
    """Whether it is HTML or XML, in UTF-16 or not."""
    file.seek(0)
    return bool(_MARKUP.match(file.read(4096).replace(b"\0", b"")))


def _archive_members(name: str, archive: zipfile.ZipFile, scratch: Path) -> Iterator[Member]:
    items = [item for item in archive.infolist() if not item.is_dir() and not is_passed_over(item.filename)]
    if len(items) > limits.ARCHIVE_MEMBERS:
        raise limits.past_limit(f"it holds {len(items):,} files", f"{limits.ARCHIVE_MEMBERS:,} files")
    limits.check_bytes(sum(item.file_size for item in items), limits.UNPACKED_BYTES, "unpacks to")
    if not items or len({item.filename for item in items}) < len(items):
        raise refusal("damaged_file", "the archive is empty or holds one name twice", "export it again")
    for item in items:
        with _unpacked(archive.open(item), scratch) as inner:
            yield from members(f"{name}/{item.filename}", inner, scratch, nested=True)


def _check_workbook(archive: zipfile.ZipFile) -> None:
    limits.check_bytes(
        sum(item.file_size for item in archive.infolist()), limits.WORKBOOK_BYTES, "unpacks to"
    )
    is_xlsx = "xl/workbook.xml" in archive.namelist()
    for item in archive.infolist():
        if _XLSX_SHEET.fullmatch(item.filename) and is_xlsx:
            continue  # It is read to its end when it is scanned, before it is loaded.
        # Reading to the end also checks the size that the workbook states, which may be false.
        with archive.open(item) as stream:
            while stream.read(_BLOCK_BYTES):
                pass


def _refuse_nested(nested: bool) -> None:
    if nested:
        raise refusal("nested_archive", "it is an archive inside an archive", "unpack the outer one")


@contextmanager
def _unpacked(stream: IO[bytes], scratch: Path) -> Iterator[IO[bytes]]:
    # The file has no name, so buyers' details cannot be left behind by a kill.
    with stream, tempfile.TemporaryFile(dir=scratch) as file:
        while block := stream.read(_BLOCK_BYTES):
            file.write(block)
            limits.check_bytes(file.tell(), limits.UNPACKED_BYTES, "unpacks to")
        yield file


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError):
        cause = "the workbook or archive is damaged, truncated or locked with a password"
        raise refusal("damaged_file", cause, "copy or export it again, with no password", name) from None
    except PipelineError as error:
        raise PipelineError(error.fault.about(name)) from None
