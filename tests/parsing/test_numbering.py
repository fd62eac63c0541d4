import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tokokita_assets.ledger.day_files import id_range
from tokokita_assets.parsing.numbering import numbered_ids

# Some differ only before their last 32 bytes, so their keys are equal.
IDS = st.builds(
    "{}{}".format, st.text("aé", max_size=2), st.sampled_from(["", "1", "12345678", "x" * 9, "y" * 40])
)


@given(st.lists(st.lists(IDS, min_size=1, max_size=12), min_size=1, max_size=4), st.integers(0, 1))
def test_ids_are_numbered_by_first_appearance_and_have_their_range(chunks, offset):
    ids = pa.chunked_array([pa.array(["before"] * offset + chunk)[offset:] for chunk in chunks])
    texts = ids.to_pylist()
    distinct = list(dict.fromkeys(texts))
    assert numbered_ids(ids, many=0).tolist() == [distinct.index(text) for text in texts]
    named = sorted(filter(None, texts))
    assert id_range(ids) == ((named[0], named[-1]) if named else None)
