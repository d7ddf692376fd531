import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lindisc.tables.readers import libsvm
from lindisc.tables.readers.lines import Lines
from tests.server import refused


@pytest.fixture(scope="module", params=["plain", "compiled"])
def read(request):
    scanner = libsvm.scan if request.param == "plain" else libsvm._compiled_scan()
    return lambda text: libsvm._batch(scanner, Lines(text.encode(), 1))


def test_what_writers_add_is_passed_over(read):
    batch = read("# made by hand\r\n+1 qid:7 3:.5 1:-2e1 # why\r\n\r\n-1\r\n2.0\t0:1.\t10000000:+1E-2#x\n  4:7")
    matrix = batch.sparse[1]
    np.testing.assert_array_equal(batch.numbers[0], [1, -1, 2, np.nan])
    assert batch.lines == [2, 4, 5, 6]
    assert (matrix.indptr.tolist(), matrix.indices.tolist()) == ([0, 2, 2, 4, 5], [3, 1, 0, 10**7, 4])
    assert matrix.values.tolist() == [0.5, -20, 1, 0.01, 7]


@settings(max_examples=60)
@given(
    numbers=st.lists(st.floats(-1e300, 1e300) | st.floats(-9, 9), min_size=1, max_size=20),
    spelling=st.sampled_from(["{!r}", "{:.16g}", "{:.6f}", "{:+.3E}", "{:.25f}"]),
)
def test_numbers_are_read_to_the_last_digit(read, numbers, spelling):
    texts = list(map(spelling.format, numbers))
    batch = read("".join(f"{text} 1:{text}\n" for text in texts))
    assert batch.numbers[0].tolist() == batch.sparse[1].values.tolist() == list(map(float, texts))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("1 2:nan", "'2:nan'"),
        ("1 2:", "'2:'"),
        ("1 2:1e", "'2:1e'"),
        ("1 2:1,5", "'2:1,5'"),
        ("1 2:1e999", "too large"),
        ("1 -2:1", "'-2:1'"),
        ("1 2:1 7", "'7'"),
        ("1,2 2:1", "one number as the label"),
        ("spam 2:1", "one number as the label"),
        ("1 5:1 2:1 5:3", "the index 5 more than once"),
    ],
)
def test_a_bad_line_is_named(server, line, complaint):
    problem = refused(server.put("/datasets/bad", content=f"0 1:1 2:1\n\n{line}\n"), 422, "malformed_row")
    assert complaint in problem["detail"]
    assert "ine 3" in problem["detail"]
    assert problem["errors"][0]["row"] == 2


@pytest.mark.parametrize("index", [10**7 + 1, 2**64 + 1])
def test_an_index_past_the_limit_is_refused(server, index):
    assert "Line 2" in refused(server.put("/datasets/bad", content=f"0 1:1\n1 {index}:1\n"), 413)["detail"]


@pytest.mark.parametrize(
    ("content", "parameters", "form"),
    [
        ("1\n0 3:1\n", {}, "libsvm"),
        ("1 " + " ".join(f"{index}:0.25" for index in range(1, 5000)) + "\n", {}, "libsvm"),
        ("1 12:30\n2 13:45\n", {"separator": "space"}, "csv"),
        ("1,12:30\n2,13:45\n", {}, "csv"),
        ("12:30\n13:45\n", {}, "csv"),
        ("id time\n1 12:30\n2 13:45\n", {}, "csv"),
    ],
)
def test_the_format_is_told_from_the_content(server, content, parameters, form):
    assert server.upload("told", content, **parameters)["reading"]["format"] == form
