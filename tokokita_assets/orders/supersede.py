"""Which rows give way to a newer file."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from tokokita_assets.orders.context import FileFacts
from tokokita_assets.orders.reasons import Reason
from tokokita_assets.orders.values import have_final_status
from tokokita_assets.parsing.arrays import Integers, Mask, codes, distinct, group_max


def superseded_rows(
    rows: pd.DataFrame,
    order: Integers,
    order_in_file: Integers,
    has_id: Mask,
    files: Sequence[FileFacts],
    moved: pd.DataFrame | None,
) -> Iterator[tuple[Reason, Integers, pa.Array]]:
    """Yield a reason, the positions of the rows that it applies to, and the file that replaces each."""
    file, names = codes(rows["berkas"]), distinct(rows["berkas"])
    by_rank = np.argsort([facts.rank for facts in files])
    rank = np.argsort(by_rank).astype(np.int32)
    content = pd.factorize(np.array([facts.content for facts in files]))[0]
    outdated = np.zeros(len(rows), bool)

    if len(files) > 1:
        newness = rank[file]
        if any(facts.layout.final for facts in files):
            # No order leaves a final status, so a file that still shows it open is older, whatever its rank.
            is_open = group_max(order_in_file, (~have_final_status(rows, files)).astype(np.int8))
            newness = np.where(is_open, newness, newness + len(files))
        newest = by_rank[group_max(order, newness) % len(files)]
        outdated = has_id & (content[newest] != content[file])
        yield Reason.NEWER_FILE, np.flatnonzero(outdated), names.take(newest[outdated])

    if moved is not None and len(moved):
        keys = ["hari", "sumber", "id_pesanan"]
        found = rows[keys].astype({"sumber": "str"}).reset_index(names="position").merge(moved, on=keys)
        outdated[found["position"]] = True
        yield (
            Reason.MOVED_TO_ANOTHER_DAY,
            found["position"].to_numpy(),
            pa.array(found["ke"].to_numpy(), names.type),
        )

    for shared in np.flatnonzero(np.bincount(content) > 1):
        copies = np.flatnonzero(content == shared)
        kept = copies[rank[copies].argmax()]
        in_copies = np.isin(file, copies)
        # A copy may lie in another source's folder. A newer file beside any copy replaces the order in all.
        replaced = rows["id_pesanan"].isin(rows["id_pesanan"][in_copies & outdated]).to_numpy()
        positions = np.flatnonzero(in_copies & ((file != kept) | replaced))
        yield Reason.COPY_OF_FILE, positions, pa.repeat(names[kept], len(positions))
