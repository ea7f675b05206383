import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transom.cli.transfer.faults import FileError
from transom.cli.transfer.scanner import Scanner
from transom.messages import jsontext

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e30, 1e30),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


def scan(text, step):
    file = io.StringIO(text)
    scanner = Scanner(lambda _: file.read(step))
    return [(scanner.peek() and scanner.line, scanner.value()) for _ in scanner.elements()]


@given(
    st.lists(VALUES, max_size=4),
    st.integers(1, 30),
    st.booleans(),
)
def test_values_and_lines_are_the_same_wherever_reads_end(values, step, escaped):
    text = "[\r\n" + ",\r\n".join(json.dumps(v, ensure_ascii=escaped) for v in values) + "]"
    found = scan(text, step)
    assert json.loads(jsontext.encode(found)) == [[n, v] for n, v in enumerate(values, 2)]


@pytest.mark.parametrize("step", [1, 7, 1000])
@pytest.mark.parametrize("fault", ['{"a": tru}', '"open', "NaN", "[" * 9999])
def test_a_fault_is_on_the_same_line_wherever_reads_end(step, fault):
    with pytest.raises(FileError) as raised:
        scan('\ufeff[1,\r\n"é",\r\n' + fault + ",\n4]", step)
    assert raised.value.line == 3
