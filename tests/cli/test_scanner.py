import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.cli.transfer.scanner import FileError, Scanner
from transom.messages import jsontext

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e30, 1e30),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


def scan(data, step):
    file = io.BytesIO(data)
    scanner = Scanner(lambda most: file.read(step if file.tell() else most))
    return [(scanner.peek() and scanner.line, scanner.value()) for _ in scanner.elements()]


@given(
    st.lists(VALUES, max_size=4),
    st.integers(1, 30),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"]),
    st.booleans(),
)
def test_values_and_lines_are_the_same_wherever_reads_end(values, step, encoding, escaped):
    text = "[\r\n" + ",\r\n".join(json.dumps(v, ensure_ascii=escaped) for v in values) + "]"
    found = scan(text.encode(encoding), step)
    assert json.loads(jsontext.encode(found)) == [[n, v] for n, v in enumerate(values, 2)]


@pytest.mark.parametrize("step", [1, 7, 1000])
@pytest.mark.parametrize("fault", [b'"caf\xe9"', b'{"a": tru}', b'"open', b"NaN", b"[" * 9999])
def test_a_fault_is_on_the_same_line_wherever_reads_end(step, fault):
    with pytest.raises(FileError) as raised:
        scan(b'\xef\xbb\xbf[1,\r\n"\xc3\xa9",\r\n' + fault + b",\n4]", step)
    assert raised.value.line == 3
