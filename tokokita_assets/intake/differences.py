"""How lines that look repeated differ in the columns that their layout does not know."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tokokita_assets.parsing.arrays import Integers, joint_key, single_spaced
from tokokita_assets.parsing.numbering import numbered


def differences(ids: pa.ChunkedArray, products: pa.Array, unknown: Mapping[str, pa.ChunkedArray]) -> pa.Array:
    """Text that is equal for two lines of one order and product only if they agree in every unknown column.

    Each line of it is a number and a column's name. The values may be a buyer's, so they are not kept.
    """
    product = numbered(single_spaced(products.dictionary))[products.indices.to_numpy()]
    line = joint_key(_numbered(ids), product)
    alike = pd.Series(line).duplicated(keep=False).to_numpy()
    _, first, group = np.unique(line[alike], return_index=True, return_inverse=True)
    notes = [pa.repeat("", len(group))]
    for name, column in unknown.items():
        value = _numbered(column.filter(alike))
        if (differs := value != value[first[group]]).any():
            note = pc.binary_join_element_wise(pa.array(value).cast(pa.string()), f" {name}\n", "")
            notes.append(pc.if_else(differs, note, ""))
    texts = pa.concat_arrays([pa.array([""]), pc.binary_join_element_wise(*notes, "")]).dictionary_encode()
    indices = np.zeros(len(line), np.int32)
    indices[alike] = texts.indices.to_numpy()[1:]
    return pa.DictionaryArray.from_arrays(indices, texts.dictionary)


def _numbered(texts: pa.Array | pa.ChunkedArray) -> Integers:
    return numbered(pc.utf8_trim_whitespace(texts))
