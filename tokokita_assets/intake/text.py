"""The encoding of a text file."""

from codecs import BOM_UTF8
from typing import IO

from tokokita_assets.errors import PipelineError, refusal

_ENCODINGS = ["utf_8", "utf_16", "utf_16_be", "utf_16_le", "cp1252"]
_BLOCK_BYTES = 1 << 20


def not_text() -> PipelineError:
    cause = "its encoding is not UTF-8, UTF-16 or Windows-1252, or a character in it is damaged"
    return refusal("not_a_table", cause, "save it as CSV UTF-8 or .xlsx, or remove it from the inbox")


def encoding_of(file: IO[bytes]) -> tuple[str, bool]:
    """The encoding, and whether the file has quotes, without which it parses much faster."""
    file.seek(0)
    sample, has_quotes = b"", False
    while not (sample and has_quotes) and (block := file.read(_BLOCK_BYTES)):
        # Only such a block says anything about the encoding.
        if not sample and (not block.isascii() or b"\0" in block[:100]):
            block += file.readline(_BLOCK_BYTES)
            # It must end with a whole character, and a line feed can be half of one in UTF-16.
            sample = block.removesuffix(b"\n") if len(block) % 2 else block
        has_quotes = has_quotes or b'"' in block
    if not sample or sample.startswith(BOM_UTF8):
        return "utf8", has_quotes

    from charset_normalizer import from_bytes

    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100, steps=1, preemptive_behaviour=False)
    if not matches:
        raise not_text()
    # The library scores a row of emoji as noise, but no other text is valid UTF-8 by chance.
    best = min(matches, key=lambda match: (match.encoding != "utf_8" or b"\0" in sample, match.chaos))
    return best.encoding, has_quotes
