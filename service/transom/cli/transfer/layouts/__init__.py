"""The layouts that `transom import` reads. Start with `base.py`.

To add one, write a module with a subclass of `Layout`, and list it below. Each JSON object goes to
the first layout that recognises it, so the general ones come last.
"""

from transom.cli.transfer.layouts import (
    chatgpt,
    claude_ai,
    claude_code,
    codex,
    csv_table,
    history,
    librechat,
    llamaindex,
    messages,
    open_webui,
    rows,
    transom_export,
)
from transom.cli.transfer.layouts.base import Layout

JSON_LAYOUTS: tuple[type[Layout], ...] = (
    transom_export.TransomExport,
    claude_code.ClaudeCode,
    codex.Codex,
    open_webui.OpenWebUI,
    librechat.LibreChat,
    rows.Rows,
    chatgpt.ChatGPT,
    claude_ai.ClaudeAI,
    llamaindex.LlamaIndex,
    history.History,
    messages.Messages,
)
NAMES = (*(layout.name for layout in JSON_LAYOUTS), csv_table.NAME)
