"""The memory that `transom import` needs for a large file, and whether a second run changes it.

python -m benchmarks.importing airline.jsonl [--megabytes 1000] [--layouts rows chatgpt zip csv]

The conversations are those of Sierra's tau-bench (MIT). Linux only.
"""

import argparse
import csv
import json
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, cycle, islice
from pathlib import Path
from typing import Any

from benchmarks.harness import Conversations, database, machine
from tests.support.server import TRANSOM, Server

ROW_MESSAGES = 300
OPEN_SESSIONS = 2000
MAX_MEGABYTES = 150
START = 1_700_000_000


def write_rows(path: Path, source: Conversations, size: int) -> tuple[int, int]:
    """Two fifths of the file is one line, a session that is larger than the memory allowed.

    Like the other writers, it returns how many sessions and messages should be stored.
    """
    texts = cycle([json.dumps(message).encode() for message in source.messages])
    sessions = messages = 0
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(b'{"messages": [' + b",".join(islice(texts, ROW_MESSAGES)))
            messages += ROW_MESSAGES
            while sessions == 0 and file.tell() < size * 0.4:
                file.write(b"," + next(texts))
                messages += 1
            file.write(b'], "id": "row-%d"}\n' % sessions)
            sessions += 1
    return sessions, messages


def write_chatgpt(path: Path, source: Conversations, size: int) -> tuple[int, int]:
    """The first conversation is a hundred times as long as the others."""
    said, sessions, messages = cycle(spoken(source)), 0, 0
    with path.open("w") as file:
        while file.tell() < size:
            length = ROW_MESSAGES * (1 if sessions else 100)
            file.write("," if sessions else "[")
            file.write(json.dumps(chatgpt_conversation(f"chat-{sessions}", islice(said, length))))
            sessions, messages = sessions + 1, messages + length
        file.write("]")
    return sessions, messages


def chatgpt_conversation(id: str, said: Iterator[tuple[str, str]]) -> dict[str, Any]:
    """Every tenth message has a sibling that a retry replaced."""
    mapping, parent = {}, None
    for number, (role, text) in enumerate(said):
        for name in ["retried", "kept"] if number % 10 == 9 else ["kept"]:
            node = f"{id}-{name}-{number:020}"
            message = {
                "id": node,
                "author": {"role": role, "name": None, "metadata": {}},
                "create_time": START + number + 0.25,
                "content": {"content_type": "text", "parts": [text]},
                "status": "finished_successfully",
                "metadata": {"model_slug": "gpt-4o"},
                "recipient": "all",
            }
            mapping[node] = {"id": node, "message": message, "parent": parent}
        parent = node
    return {"title": f"About {id}", "mapping": mapping, "current_node": parent, "id": id}


def write_zip(path: Path, source: Conversations, size: int) -> tuple[int, int]:
    written = write_chatgpt(plain := path.with_name("conversations.json"), source, size)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(plain, plain.name)
        archive.writestr("user.json", "{}")
    plain.unlink()
    return written


def write_csv(path: Path, source: Conversations, size: int) -> tuple[int, int]:
    """No two neighbouring rows are of the same session."""
    said = cycle(spoken(source))
    with path.open("w", newline="", encoding="utf-8") as file:
        table = csv.writer(file)
        table.writerow(["session_id", "role", "content", "created_at"])
        for turn in count(1):
            table.writerows([f"chat-{n}", *next(said), START + turn] for n in range(OPEN_SESSIONS))
            if file.tell() >= size:
                break
    return OPEN_SESSIONS, OPEN_SESSIONS * turn


def spoken(source: Conversations) -> list[tuple[str, str]]:
    """Roles and texts. Each text joins five messages, since people's chats have longer ones."""
    texts = [message["content"] for message in source.messages if message.get("content")]
    joined = ("\n\n".join(texts[at : at + 5]) for at in range(0, len(texts), 5))
    return list(zip(cycle(["user", "assistant"]), joined))


WRITERS = {"rows": write_rows, "chatgpt": write_chatgpt, "zip": write_zip, "csv": write_csv}


def run_import(path: Path, server: Server) -> tuple[dict[str, int], float]:
    """Its totals, and the high-water mark of its resident memory in MB, read until it ends."""
    command, start = (
        [*TRANSOM, "import", str(path), "--json", "--url", server.url],
        time.monotonic(),
    )
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            words = Path(f"/proc/{process.pid}/status").read_text().split()
            peak = int(words[words.index("VmHWM:") + 1]) if "VmHWM:" in words else peak
            time.sleep(0.05)
        totals = process.communicate()[0]
    if process.returncode:
        raise SystemExit("The import failed.")
    megabytes, seconds = peak * 1024 / 1e6, time.monotonic() - start
    print(f"  {totals.decode().strip()} in {seconds:.0f} s, peak {megabytes:.0f} MB", flush=True)
    return json.loads(totals), megabytes


def stored(server: Server) -> list[dict[str, Any]]:
    listing = [*TRANSOM, "sessions", "list", "--json", "--url", server.url]
    return json.loads(subprocess.check_output(listing))


def measure(layout: str, source: Conversations, size: int) -> bool:
    """Import a file twice into an empty database, and say whether all went as it should."""
    with tempfile.TemporaryDirectory() as folder, database() as url, ExitStack() as stack:
        server = stack.push(Server(url)).start(seconds=600)
        written = WRITERS[layout](path := Path(folder, layout), source, size)
        print(f"{layout}: {path.stat().st_size / 1e6:,.0f} MB, {written} sessions and messages")
        (_, first_peak), sessions = run_import(path, server), stored(server)
        totals, second_peak = run_import(path, server)
        is_unchanged = totals["unchanged"] == len(sessions) and stored(server) == sessions
    is_whole = written == (len(sessions), sum(session["message_count"] for session in sessions))
    print(f"  All stored: {is_whole}. The second run changed nothing: {is_unchanged}.", flush=True)
    return is_whole and is_unchanged and max(first_peak, second_peak) < MAX_MEGABYTES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--layouts", nargs="+", choices=WRITERS, default=list(WRITERS))
    options = parser.parse_args()
    source, size = Conversations(options.conversations), options.megabytes * 10**6
    print(machine())
    passed = [measure(layout, source, size) for layout in options.layouts]
    raise SystemExit(not all(passed))


if __name__ == "__main__":
    main()
