"""How large a delivery may be. docs/files.md states the same figures."""

from tokokita_assets.errors import PipelineError, refusal

GB = 10**9
FILE_BYTES = 4 * GB
UNPACKED_BYTES = 4 * GB
WORKBOOK_BYTES = 1 * GB
ARCHIVE_MEMBERS = 2000
COLUMNS = 500
CELL_CHARACTERS = 32_767
DAYS = 4000
RAGGED_ROWS = 100_000
HEADER_SEARCH_ROWS = 50
# A sheet is laid out in memory up to its last row and column, at 32 bytes for each cell.
EMPTY_CELLS = 4_000_000
_EMPTY_CELLS_FOR_EACH_FILLED = 8

_SPLIT = "export a shorter period into each file"


def past_limit(what: str, limit: str, fix: str = _SPLIT) -> PipelineError:
    return refusal("past_limit", f"{what}, past the limit of {limit}", fix)


def check_bytes(size: int, limit: int, verb: str) -> None:
    if size > limit:
        raise past_limit(f"it {verb} {size / GB:.2f} GB or more", f"{limit / GB:g} GB")


def too_many_columns() -> PipelineError:
    return past_limit("it has too many columns", f"{COLUMNS} columns", "delete the columns beyond the table")


def cell_too_long(row: int | None = None) -> PipelineError:
    where = f"row {row}" if row else "it"
    fix = 'shorten the cell, or close the quote (") that was left open'
    return past_limit(f"{where} has a cell that is too long", f"{CELL_CHARACTERS:,} characters", fix)


def check_extent(rows: int, columns: int, filled_cells: int) -> None:
    if columns > COLUMNS:
        raise too_many_columns()
    if rows * columns > EMPTY_CELLS + _EMPTY_CELLS_FOR_EACH_FILLED * filled_cells:
        raise stray_cell(f"as far out as row {rows:,} or column {columns}")


def stray_cell(where: str) -> PipelineError:
    return past_limit(
        f"a stray cell lies far from the table, {where}, and leaves a sheet almost empty",
        f"{EMPTY_CELLS:,} empty cells",
        "find it with Ctrl+End, and delete the rows and columns beyond the table",
    )
