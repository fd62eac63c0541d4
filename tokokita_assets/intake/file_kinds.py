"""Say what a file is, once it is clear that it holds no table."""

import re
from collections.abc import Collection

from tokokita_assets.errors import PipelineError, refusal

_REMOVE = "export the orders as CSV or .xlsx, and remove this file from the inbox"
_UNPACK = "unpack it, or pack it as .zip or .gz"
_WORD = "a Word document"
_BY_START = {
    rb"\s*%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP": "a picture",
    rb"II\*\0|MM\0\*|BM....\0{4}|....ftyp(hei|avif|mif)": "a picture",
    rb"....ftyp|RIFF|OggS|ID3[\2-\4]|\x1aE\xdf\xa3": "a video or a sound recording",
    rb"\{\\rtf": "an RTF document",
    rb"(\xef\xbb\xbf)?\s*(\[\s*)*(\{\s*[\"}]|\[\s*[\"\]])": "a JSON file",
    rb"SQLite format 3": "an SQLite database",
    rb"....Standard (Jet|ACE) DB": "an Access database",
    rb"PAR1": "a Parquet file",
    rb"(?i:MIME-Version|Return-Path|Delivered-To|Received):": "an e-mail or a web archive",
    rb"L\0\0\0\x01\x14\x02|\[InternetShortcut\]|book\0{4}mark": "a shortcut to another file",
    rb"MZ.{0,60}\0|\x7fELF": "a program",
}
_ARCHIVES = {
    rb"Rar!\x1a": "a RAR archive",
    rb"7z\xbc\xaf": "a 7-Zip archive",
    rb"BZh\d1AY": "a bzip2 archive",
    rb"\xfd7zXZ": "an xz archive",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive",
    rb".{257}ustar": "a tar archive",
}
_BY_PART = {
    "word/document.xml": _WORD,
    "ppt/presentation.xml": "a PowerPoint presentation",
    "Index/Document.iwa": "an Apple Numbers or Pages document",
    "META-INF/container.xml": "an e-book",
}
_BY_STREAM = {
    "WordDocument": _WORD,
    "PowerPoint Document": "a PowerPoint presentation",
    "__properties_version": "an Outlook message",
}


def other_kind(kind: str, fix: str = _REMOVE) -> PipelineError:
    return refusal("not_a_table", f"it is {kind}, not a CSV, TSV or Excel file", fix)


def refuse_by_start(head: bytes) -> None:
    for kinds, fix in ((_BY_START, _REMOVE), (_ARCHIVES, _UNPACK)):
        for pattern, kind in kinds.items():
            if re.match(pattern, head, re.DOTALL):
                raise other_kind(kind, fix)


def refuse_by_parts(names: Collection[str]) -> None:
    """Office documents are zip archives, as workbooks are."""
    for name, kind in _BY_PART.items():
        if name in names:
            raise other_kind(kind)


def unreadable_office_file(content: bytes) -> PipelineError:
    """Older Office files share one container, which names its streams in UTF-16."""
    for stream, kind in _BY_STREAM.items():
        if stream.encode("utf-16-le") in content:
            return other_kind(kind)
    if re.search(rb"opendocument\.(text|presentation|graphics)", content[:200]):
        return other_kind("an OpenDocument text or presentation")
    cause = "the workbook is damaged, truncated or locked with a password"
    return refusal("damaged_file", cause, "export it again, with no password")
