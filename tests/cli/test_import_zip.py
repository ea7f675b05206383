import json
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, ZipFile

import pytest

from tests.support.api import user


@pytest.fixture
def zipped(tmp_path):
    def zipped(files, method=ZIP_DEFLATED):
        with ZipFile(path := tmp_path / "export.zip", "w", method) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        return path

    return zipped


def export(id):
    return json.dumps([{"uuid": id, "chat_messages": [{"sender": "human", "text": "Hello"}]}])


def test_every_file_of_conversations_is_read_and_the_rest_are_counted(run, zipped, stored, name):
    files = {f"data/conversations-00{n}.json": export(f"{name}-{n}") for n in range(2)}
    files |= dict.fromkeys(("user.json", "shared_conversations.json", "chat.html"), "?")
    done = run("import", zipped(files | {"__MACOSX/data/._conversations.json": "?"}))
    assert stored(f"{name}-0") == stored(f"{name}-1") == [user("Hello")]
    assert done.stderr == "Warning: Left out other files in the zip: 3.\n"


def test_folders_may_be_separated_by_backslashes(run, zipped, stored, name):
    run("import", zipped({r"data\conversations.json": export(name), r"data\users.json": "?"}))
    assert stored(name) == [user("Hello")]


def test_a_zip_of_other_names_gives_all_its_json_and_csv(run, zipped, stored, name):
    table = f"session,role,content\n{name}-2,user,Hello".encode("utf-16")
    run("import", zipped({"chat-export.json": export(name), "table.CSV": table, "a.png": "?"}))
    assert stored(name) == stored(f"{name}-2") == [user("Hello")]


@pytest.mark.parametrize(
    ("files", "method", "cause"),
    [
        ({"conversations.json": "\n[7]"}, ZIP_DEFLATED, "export.zip/conversations.json, line 2"),
        ({"inner.zip": "?"}, ZIP_DEFLATED, "no file of JSON or CSV"),
        ({"xl/workbook.xml": "?"}, ZIP_DEFLATED, "Save its sheet as CSV"),
        ({"conversations.json": "[]"}, ZIP_BZIP2, "other than Deflate"),
    ],
)
def test_a_zip_that_cannot_be_used_is_refused_with_the_cause(run, zipped, files, method, cause):
    assert cause in run("import", zipped(files, method), status=1).stderr


def test_a_zip_that_expands_too_far_is_refused_before_it_is_read(run, zipped, name):
    done = run("import", zipped({"conversations.json": export(name) + " " * 2**26}), status=1)
    assert "expands to over 100 times its size" in done.stderr
    assert done.stdout.startswith("Imported 0 sessions")


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-40], lambda data: data.replace(b"He", b"Je")]
)
def test_a_damaged_zip_is_refused(run, zipped, name, damage):
    path = zipped({"conversations.json": export(name)}, ZIP_STORED)
    path.write_bytes(damage(path.read_bytes()))
    assert "damaged or incomplete" in run("import", path, status=1).stderr


def test_a_zip_on_standard_input_is_refused(run, zipped, name):
    data = zipped({"conversations.json": export(name)}).read_bytes()
    assert "Give its path" in run("import", "-", input=data, status=1).stderr
