"""A format, a policy field, a source of context and a proxied API each have one home."""

import ast
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args, get_type_hints

import msgspec.inspect
import pytest

import transom
from tests.support.api import chat
from tests.support.data import REPOSITORY
from tests.support.windows import stored, target_for
from transom.client import options, read_history_tool
from transom.compose.composer import Composer, Extras
from transom.compose.inserts import Block, Insert, NeedData, Place, Reservation
from transom.compose.result_refs import offers_tool
from transom.messages import FORMATS
from transom.proxy.apis import APIS
from transom.window.history import History
from transom.window.policy import Policy, declared_fields

SOURCE = Path(transom.__file__).parent
INSPECTOR_FIELDS = SOURCE / "inspector/static/js/session/settings.js"


def test_no_module_outside_messages_names_a_format():
    """The client loads nothing of the server's, and in `tokens`, "anthropic" is a model's maker."""
    found = set()
    for path in SOURCE.rglob("*.py"):
        package = path.relative_to(SOURCE).parts[0]
        names = FORMATS.keys() - ({"anthropic"} if package == "tokens" else set())
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Constant) and node.value in names:
                found.add(package)
    assert found == {"messages", "client"}


def test_the_client_and_the_inspector_list_every_format():
    assert list(get_args(options.Format)) == list(FORMATS)
    assert json.dumps(list(FORMATS)) in INSPECTOR_FIELDS.read_text()


@pytest.mark.parametrize("name", FORMATS)
def test_the_client_defines_its_tool_in_every_format(name):
    assert offers_tool([read_history_tool(name)])


def test_only_its_registration_imports_a_proxied_api():
    modules, importers = {type(api).__module__ for api in APIS}, set()
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom):
                names = {node.module, *(f"{node.module}.{each.name}" for each in node.names)}
                importers |= {path} if names & modules else set()
    assert importers == {SOURCE / "proxy/apis/__init__.py"}


def values_of(kind):
    """The choices of a type, or else the name of its kind, ignoring None and bounds."""
    info = msgspec.inspect.type_info(kind)
    info = info.types[0] if isinstance(info, msgspec.inspect.UnionType) else info
    return set(getattr(info, "values", ())) or type(info).__name__


def test_the_client_declares_each_policy_field_as_the_server_does():
    theirs = {name: values_of(kind) for name, kind in get_type_hints(options.Policy).items()}
    assert theirs == {name: values_of(kind) for name, (kind, _) in declared_fields().items()}


@pytest.mark.parametrize("name", sorted(declared_fields().keys() - {"auto_summary", "record"}))
def test_the_inspector_offers_each_policy_field_with_its_choices(name):
    offered = re.search(rf"^  {name}: (.*)$", INSPECTOR_FIELDS.read_text(), re.MULTILINE)
    assert offered
    if isinstance(choices := values_of(declared_fields()[name][0]), set):
        assert set(re.findall(r'"(\w+)"', offered[1])) == choices


def test_the_manual_describes_each_policy_field():
    table = (REPOSITORY / "docs/windows.md").read_text().partition("## Policy")[2]
    first_cells = re.findall(r"^\| (`.*?) \|", table.partition("\n##")[0], re.MULTILINE)
    assert set(re.findall(r"\w+", " ".join(first_cells))) == declared_fields().keys()


def test_the_design_pages_toy_format_takes_one_module_and_its_registration(tmp_path):
    page = (REPOSITORY / "docs/design.md").read_text().partition("### A format")[2]
    formats = shutil.copytree(SOURCE, tmp_path / "transom") / "messages/formats"
    (formats / "toy.py").write_text(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    registry = (formats / "__init__.py").read_text()
    registry = registry.replace(
        "\nFORMATS:", "\nfrom transom.messages.formats.toy import Toy\nFORMATS:"
    )
    (formats / "__init__.py").write_text(registry.replace("Anthropic(),", "Anthropic(), Toy(),"))
    program = """
from transom import trim_messages
from transom.api import openapi, routes
from transom.cli.window import FORMAT
from transom.sessions.batch import unpack

said = [{"who": who, "says": str(n)} for n, who in enumerate(["user", "assistant", "user"])]
assert trim_messages(said, max_messages=2, format="toy") == said[1:]
assert unpack(b'{"says": "Hi", "who": "user"}').messages
session = openapi.document(routes.TABLES)["components"]["schemas"]["Session"]
assert "toy" in session["properties"]["format"]["enum"] and "toy" in FORMAT.choices
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


class Reminder:
    """Says where the window begins, which it can look up only once the plan is known."""

    priority, size, text = 0, 0, None

    def fit(self, room):
        self._target = room.target
        return [Reservation(place=Place.BEFORE_NEWEST_TURN, reserved=20, fill=self._fill)]

    def _fill(self, history, plan):
        if self.text is None:
            raise NeedData(lambda: self._load(plan))
        inserts = Insert.of("context", "user", self.text, self._target)
        return Block(place=Place.BEFORE_NEWEST_TURN, inserts=inserts)

    async def _load(self, plan):
        self.text = f"Kept from {plan.steps[0].seq}."


async def test_a_source_of_context_can_reserve_room_and_load_after_the_plan():
    history = History.whole(stored(chat(21)))
    composer = Composer(Policy(max_tokens=60), target_for(), Extras(), records=False)
    composer.supplements = [Reminder()]
    with pytest.raises(NeedData) as need:
        composer.compose(history, None, None)
    await need.value.load()
    window = composer.compose(history, None, None)
    texts = [json.loads(bytes(message))["content"] for message in window.messages]
    assert texts == ["m15", "m16", "m17", "m18", "m19", "Kept from 16.", "m20"]
    assert window.token_count == 3 + 6 * 6 + 10  # The insert's own size, and not the room.
