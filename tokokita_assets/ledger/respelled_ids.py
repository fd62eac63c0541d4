"""A spreadsheet saves the id 000123 as 123, and pandas may save it as 123.0."""

import pandas as pd

from tokokita_assets.parsing.columns import is_among


def without_respellings(ids: "pd.Series[str]", times: "pd.Series[pd.Timestamp]") -> "pd.Series[str]":
    """Ids are text, so 007 becomes 7 only if another spelling of that number has the very same time."""
    is_padded = ids.str.startswith("0") | ids.str.endswith(".0")
    if not is_padded.any():
        return ids
    bare = ids.str.replace(r"^0*(\d+)(\.0)?$", r"\1", regex=True)
    spellings = pd.DataFrame({"id": ids, "bare": bare, "time": times}).dropna().drop_duplicates()
    respelled = spellings.loc[spellings.duplicated(["bare", "time"], keep=False), "id"]
    return ids.mask(is_among(ids, respelled), bare)
