import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from fatbit.runtime.wire import decode, encode

DTYPES = arrays.boolean_dtypes() | arrays.integer_dtypes() | arrays.floating_dtypes() | arrays.unicode_string_dtypes()
ARRAYS = arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)).map(np.transpose)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.dictionaries(st.text(max_size=3), ARRAYS, max_size=3))
def test_tensors_arrive_unchanged(tensors):
    header, received = decode(encode({"release_s": 1 / 30}, tensors))
    assert header == {"release_s": 1 / 30}
    assert list(received) == list(tensors)
    for name, array in tensors.items():
        np.testing.assert_array_equal(received[name], array, strict=True)


def test_raw_bytes_never_become_objects():
    with pytest.raises(ValueError, match="OBJECT"):
        decode(encode({}, {"x": np.zeros(1, np.int64)}).replace(b"<i8", b"|O8"))
