"""How often does a window with recall hold all the evidence for a question?

    python -m benchmarks.evidence --locomo locomo10.json --beam BEAM/chats/100K

This is evidence recall. It says nothing of whether a model would then answer rightly. Each question
is appended to its conversation, whose window has 2,000 tokens of recall and no other history.
"""

import argparse
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import chain, count, takewhile
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from benchmarks.harness import Connection, database
from tests.support.server import Server

RECALL_TOKENS = 2000


class Question(NamedTuple):
    text: str
    evidence: set[Any]


class Conversation(NamedTuple):
    messages: dict[Any, dict[str, Any]]
    """Envelopes, under the ids by which the questions cite them."""
    questions: list[Question]


def locomo(path: Path) -> Iterator[Conversation]:
    """Category 5 is left out, as its questions have no answer."""
    for sample in json.loads(path.read_bytes()):
        chat, messages = sample["conversation"], {}
        for name in takewhile(chat.__contains__, (f"session_{n}" for n in count(1))):
            time = datetime.strptime(chat[f"{name}_date_time"], "%I:%M %p on %d %B, %Y")
            for said in chat[name]:
                role = "user" if said["speaker"] == chat["speaker_a"] else "assistant"
                picture = f" [{said['blip_caption']}]" if "blip_caption" in said else ""
                message = {"role": role, "name": said["speaker"], "content": said["text"] + picture}
                dated = time.replace(tzinfo=UTC).isoformat()
                messages[said["dia_id"]] = {"message": message, "created_at": dated}
        questions = [
            Question(each["question"], _cited(each["evidence"]))
            for each in sample["qa"]
            if each["category"] != 5
        ]
        yield Conversation(messages, questions)


def _cited(evidence: list[str]) -> set[str]:
    return set(re.findall(r"D\d+:\d+", " ".join(evidence)))


def beam(path: Path) -> Iterator[Conversation]:
    for folder in sorted(path.glob("[0-9]*"), key=lambda each: int(each.name)):
        batches = json.loads((folder / "chat.json").read_bytes())
        messages = {
            said["id"]: {"role": said["role"], "content": said["content"].partition("->->")[0]}
            for batch in batches
            for said in chain(*batch["turns"])
        }
        kinds = json.loads((folder / "probing_questions/probing_questions.json").read_bytes())
        questions = [
            Question(each["question"], set(_numbers(each.get("source_chat_ids"))))
            for listed in kinds.values()
            for each in listed
        ]
        yield Conversation(messages, questions)


def _numbers(value: Any) -> Iterator[int]:
    if isinstance(value, int):
        yield value
    elif isinstance(value, list | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _numbers(inner)


def outcomes(http: Connection, conversation: Conversation) -> Iterator[tuple[Question, bool]]:
    """An excerpt does not count. Nor does a citation of a message that does not exist."""
    path = "/v1/sessions/" + json.loads(http.request("POST", "/v1/sessions", {}))["id"]
    stored = json.loads(http.request("POST", f"{path}/messages", [*conversation.messages.values()]))
    ids = {
        ours: record["id"]
        for ours, record in zip(conversation.messages, stored["data"], strict=True)
    }
    for question in conversation.questions:
        if evidence := {ids[each] for each in question.evidence if each in ids}:
            request = {
                "append": {"role": "user", "content": question.text},
                "rewind_to": stored["data"][-1]["id"],
                "max_messages": 1,
                "recall_tokens": RECALL_TOKENS,
            }
            recalled = json.loads(http.request("POST", f"{path}/window", request))["recalled"]
            whole = {each["message_id"] for each in recalled if not each.get("excerpt")}
            yield question, evidence <= whole


def report(name: str, http: Connection, conversations: Iterator[Conversation]) -> None:
    groups = defaultdict(list)
    for number, conversation in enumerate(conversations):
        for question, found in outcomes(http, conversation):
            half = "held out" if number % 2 else "tuned on"
            cites = "several messages" if len(question.evidence) > 1 else "one message"
            for group in ("all", half, f"citing {cites}"):
                groups[group].append(found)
    for group, found in groups.items():
        print(f"| {name}, {group} | {len(found):,} | {mean(found):.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure evidence recall.")
    parser.add_argument("--locomo", type=Path, help="LoCoMo's locomo10.json")
    parser.add_argument("--beam", type=Path, help="BEAM's folder chats/100K")
    arguments = parser.parse_args()
    if not (arguments.locomo or arguments.beam):
        parser.error("give --locomo, --beam or both")
    with database() as url, Server(url) as server, closing(Connection(server.port)) as http:
        if arguments.locomo:
            report("LoCoMo", http, locomo(arguments.locomo))
        if arguments.beam:
            report("BEAM", http, beam(arguments.beam))


if __name__ == "__main__":
    main()
