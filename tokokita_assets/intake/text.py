"""The encoding of a text file."""

from typing import IO

from tokokita_assets.errors import PipelineError, refusal

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK_BYTES = 1 << 20


def not_text() -> PipelineError:
    cause = "it is not a CSV, TSV or Excel file, or its text is not in UTF-8, UTF-16 or Windows-1252"
    return refusal("not_a_table", cause, "save it as CSV UTF-8 or .xlsx, or remove it from the inbox")


def encoding_of(file: IO[bytes]) -> tuple[str, bool]:
    """The encoding, and whether the file has quotes, without which it parses much faster."""
    file.seek(0)
    sample, has_quotes = b"", False
    while block := file.read(_BLOCK_BYTES) + file.readline(_BLOCK_BYTES):
        has_quotes = has_quotes or b'"' in block
        if not sample and not block.isascii():  # Only such a block says anything about the encoding.
            sample = block[: block.rfind(b"\n")] if len(block) > _BLOCK_BYTES else block
    if not sample:
        return "utf8", has_quotes

    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, steps=1, preemptive_behaviour=False)
    if not matches:
        raise not_text()
    return min((match.encoding for match in matches), key=_ENCODINGS.index), has_quotes
