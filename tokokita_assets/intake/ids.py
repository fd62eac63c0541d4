"""Order ids as they were issued, or a refusal if a spreadsheet has spoiled them."""

import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.errors import refusal
from tokokita_assets.intake.table import without_errors
from tokokita_assets.parsing.arrays import Integers
from tokokita_assets.phrases import quoted

# Besides white space, the marks that keep a spreadsheet from taking an id for a number.
_AROUND_IDS = " \t\r\n'\"="
_SCIENTIFIC = r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$"


def clean_ids(ids: pa.ChunkedArray, row_numbers: Integers) -> pa.ChunkedArray:
    is_ascii = pc.all(pc.string_is_ascii(ids)).as_py()  # Then trimming is ten times as fast.
    ids = (
        pc.ascii_trim(ids, _AROUND_IDS) if is_ascii else pc.utf8_trim(ids, _AROUND_IDS + "\u00a0\u200b\ufeff")
    )
    if not pc.any(pc.and_(pc.greater_equal(ids, "#"), pc.less(ids, ":"))).as_py():
        return ids  # None starts with # or a digit.
    _refuse_rounded(ids, row_numbers)
    return without_errors(ids)  # Else every "#N/A" would be one order.


def _refuse_rounded(ids: pa.ChunkedArray, row_numbers: Integers) -> None:
    spoiled = pc.match_substring_regex(ids, _SCIENTIFIC)
    if not pc.any(spoiled).as_py():
        # Written out in full, a rounded id keeps 15 digits and ends in zeros.
        spoiled = pc.match_substring_regex(ids, r"^\d{18,}$")
        long_ids = ids.filter(spoiled)
        if len(long_ids) < 2 or not pc.all(pc.match_substring_regex(long_ids, r"^\d{15}0+$")).as_py():
            return
    position = pc.index(spoiled, True).as_py()
    value = ids[position].as_py()
    # In a shifted row, a longer one could be most of a phone number.
    which = f"the order id {quoted(value)}" if len(value) <= len("5.75E+17") else "a rounded order id"
    raise refusal(
        "mangled_id",
        f"row {row_numbers[position]} has {which}: "
        "a spreadsheet took it for a number and dropped its last digits, so different orders would merge",
        "download the export again, and put it in the inbox without opening and saving it",
    )
