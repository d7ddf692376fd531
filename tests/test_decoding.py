"""The quick reader of matrices accepts nothing that pydantic refuses, and reads the same numbers."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lindisc.errors import InvalidInput, TooLarge
from lindisc.schemas import decoding, lazy_json
from lindisc.schemas.requests import SampleSet

numbers = st.one_of(st.floats(allow_nan=False, allow_infinity=False).map(repr), st.integers(-(2**70), 2**70).map(str))
intruders = st.sampled_from(
    [
        *'[]{},:" \n\f-.e0',
        "[]",
        "[1]",
        "],[",
        "]]",
        "NaN",
        "1e999",
        "true",
        "null",
        '"1"',
        "01",
        "\ufeff",
        '"samples":[[1]]',
    ]
)
surroundings = st.sampled_from(
    [
        '{"samples":%s}',
        '{"labels": ["]", "["], "samples" : %s , "label": "x"}',
        '{"samples":%s,"samples":[[7]]}',
        '{"samples":[[7]],"samples":%s}',
        '{"records":[{"samples":%s}],"samples":[[7]]}',
        '{"labels":[{"samples":%s}]}',
    ]
)


@st.composite
def bodies(draw):
    width = draw(st.integers(1, 3))
    rows = draw(st.lists(st.lists(numbers, min_size=width, max_size=width), min_size=1, max_size=6))
    text = draw(surroundings) % (
        "[" + draw(st.sampled_from([",", " ,\n "])).join(f"[{','.join(row)}]" for row in rows) + "]"
    )
    for _ in range(draw(st.integers(0, 2))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(intruders) + text[at + draw(st.integers(0, 1)) :]
    return text.encode()


def outcome(body, **constants):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in constants.items():
            patch.setattr(lazy_json if name == "_SLICE" else decoding, name, value)
        try:
            request, matrix = decoding.decode_samples(SampleSet, body, 1e9)
        except InvalidInput:
            return None
    return request.model_dump_json(exclude={"samples"}), None if matrix is None else matrix.tolist()


@settings(max_examples=600)
@given(bodies(), st.sampled_from([16, 2**20]))
def test_both_readers_agree(body, slice_size):
    assert outcome(body, _WORTH_CUTTING=0, _SLICE=slice_size) == outcome(body, _WORTH_CUTTING=np.inf)


@pytest.mark.parametrize("rows", ["[[1,2],[]],[3,4]", "[[1],2],[3,4]", "[1],[2,3,4]", "[1,2],3,[4,5]", "[1,2],[3,4],"])
def test_rows_that_would_flatten_are_refused(rows):
    assert outcome(b'{"samples":[%b]}' % rows.encode(), _WORTH_CUTTING=0) is None


@pytest.mark.parametrize("indent", [None, 2])
def test_a_plain_matrix_takes_the_quick_way(tmp_path, indent):
    x = np.random.default_rng(0).standard_normal((9000, 12))
    path = tmp_path / "body"
    path.write_text(json.dumps({"labels": [1], "samples": x.tolist(), "label": "y"}, indent=indent))
    # This is too little memory for pydantic to read the matrix.
    request, matrix = decoding.decode_samples(SampleSet, path, 2 * x.nbytes)
    assert np.array_equal(matrix, x)
    assert request.label == "y"
    with pytest.raises(TooLarge):
        decoding.decode_samples(SampleSet, path, x.nbytes / 2)
