import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pytest

from tests.support.api import assistant, call, result, user

FIRST = [user("Où ça, “là”?"), assistant('Say "here"; or\n\tthere')]
HEADER = ["session_id", "role", "content", "created_at"]
ROWS = [
    ["NAME", "user", FIRST[0]["content"], "2024-03-05T12:00:00Z"],
    ["NAME-2", "user", "007", "2024-03-05T12:00:30Z"],
    ["NAME", "assistant", FIRST[1]["content"], "2024-03-05T12:01:00Z"],
]


def table(header=HEADER, rows=ROWS, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(
        [header, *rows]
    )
    return text.getvalue()


SAVED = {
    "plain": table(),
    **{f"separated by {mark!r}": table(delimiter=mark) for mark in ";\t|"},
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "CRLF": table().replace("\n", "\r\n"),
    "CR": table().replace("\n", "\r"),
    "capitals": table(["Session ID", "ROLE", "Content", "Created At"]).replace(",user", ",User"),
    "other names": table(["conversationId", "sender", "text", "timestamp"]),
    "titled": "The role and content of chats, March;;\n\n" + table(delimiter=";"),
    "hinted": "sep=;\n" + table(delimiter=";"),
    "empty rows": table(rows=[[], ROWS[0], [""] * 4, ROWS[1], [" "], ROWS[2], []]),
    "padded": table([f" {one} " for one in HEADER], [[f" {one} " for one in row] for row in ROWS]),
    "trailing separators": table([*HEADER, ""], [[*row, ""] for row in ROWS]),
    "joined": table(rows=ROWS[:1]) + table(rows=ROWS[1:]),
    "joined with marks": "\ufeff" + table(rows=ROWS[:1]) + "\ufeff" + table(rows=ROWS[1:]),
    **{
        f"a comma in a name, and {mark!r}": table(
            [*HEADER, "Cost, EUR"], [[*row, "1,5"] for row in ROWS], delimiter=mark
        )
        for mark in ",;\t"
    },
}


@pytest.mark.parametrize(
    ("saved", "encoding"),
    [(saved, "utf-8") for saved in SAVED]
    + [("all quoted", encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be")],
)
def test_a_table_gives_the_same_sessions_however_saved(load, client, stored, name, saved, encoding):
    file = SAVED[saved].replace("NAME", name).encode(encoding)
    assert load(file)["imported"] == 2
    assert (stored(name), stored(f"{name}-2")) == (FIRST, [user("007")])
    assert client.get_session(name).last_message_at == datetime(2024, 3, 5, 12, 1, tzinfo=UTC)
    assert load(table().replace("NAME", name))["unchanged"] == 2


def test_windows_1252_is_asked_for_and_then_gives_the_same(run, stored, name):
    file = table().replace("NAME", name).encode("cp1252")
    assert "--encoding cp1252" in run("import", "-", input=file, status=1).stderr
    run("import", "-", "--encoding", "cp1252", input=file)
    assert stored(name) == FIRST


def test_a_dump_keeps_its_calls_title_and_other_columns(run, client, stored, name):
    header = ["thread_id", "role", "content", "tool_calls", "tool_call_id", "title", "rating"]
    rows = [
        [name, "user", "    indented", "NULL", "NULL", "Tides", "5"],
        [name, "assistant", r"\N", json.dumps(call()["tool_calls"]), r"\N", "Tides", ""],
        [name, "tool", result()["content"], "", result()["tool_call_id"], "Tides", ""],
        [name, "tool", "No call", "", "", "Tides", ""],
        [name, "assistant", "", "", "", "Tides", ""],
    ]
    done = run("import", "-", input=table(header, rows, quoting=csv.QUOTE_ALL))
    assert stored(name) == [user("    indented"), call(), result(), user("No call")]
    assert client.get_session(name).metadata == {"title": "Tides"}
    assert client.get_message(name, 0).metadata["rating"] == "5"
    assert done.stderr == "Warning: Left out empty messages: 1.\n"


@pytest.mark.parametrize("null", ["NULL", r"\N"])
def test_content_that_may_be_a_null_is_kept_with_a_warning(run, stored, name, null):
    done = run("import", "-", input=f"session,role,content\n{name},user,{null}")
    assert f"A message reads {null}, and is kept" in done.stderr
    assert stored(name) == [user(null)]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("a.sql", b"COPY chats (id, session_id, role, content) FROM stdin;\n", "This is SQL"),
        ("a.csv.gz", gzip.compress(table().encode(), mtime=0), "compressed with gzip"),
        ("a.xls", bytes.fromhex("d0cf11e0a1b11ae1"), "Save it as CSV"),
    ],
    ids=["SQL", "gzip", "Excel"],
)
def test_a_table_in_another_kind_of_file_is_refused_as_such(run, tmp_path, file, content, cause):
    (tmp_path / file).write_bytes(content)
    assert cause in run("import", tmp_path / file, status=1).stderr


def test_rows_out_of_time_order_keep_the_files_order_with_a_warning(run, stored, name):
    done = run("import", "-", input=table(rows=ROWS[::-1]).replace("NAME", name))
    assert "not in order of time" in done.stderr
    assert stored(name) == FIRST[::-1]


def test_a_table_with_no_session_column_needs_an_id(run, stored, name):
    file = "role,content\nuser,a\n"
    assert "pass --id" in run("import", "-", input=file, status=1).stderr
    run("import", "-", "--id", name, input=file)
    assert stored(name) == [user("a")]


def test_two_columns_of_one_name_are_refused(run):
    file = "session,role,Role,content\n"
    assert "Two columns are named `role`" in run("import", "-", input=file, status=1).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("s,narrator,a,", "'narrator' is unknown"),
        (",user,a,", "`session_id` is empty"),
        ("1.23457E+15,user,a,", "rounded the id"),
        ("1E+15,user,a,", "rounded the id"),
        ("(3 rows)", "'(3 rows)'. If it is a rule or a footer"),
        ("s,user,Well, yes,2024", "this row has 5"),
        ("s,user", "this row has 2"),
        ('s,user,"Never closed,\ns,user,b,', "must end with its quote"),
        ('s,user,"Say \\"hi\\"",', "must be doubled"),
        ('s,user,"' + "line\n" * 30 + '",', "A cell in this row is over"),
        ("s,user," + "x," * 60, "This line is over"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_stored(run, http, monkeypatch, name, row, cause):
    monkeypatch.setattr("transom.cli.transfer.csv_rows._MAX_CELL", 120)
    file = "Chats\n" + table().replace("NAME", name) + row
    refusal = run("import", "-", input=file, status=1).stderr
    assert refusal.startswith("Error: standard input, line 7: ")
    assert cause in refusal
    assert http.get(f"/v1/sessions/{name}").status_code == 404
