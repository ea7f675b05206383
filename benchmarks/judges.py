"""Puts windows of damaged histories to real chat templates, and to the AI SDK's own checks.

    python -m benchmarks.judges --template Qwen/Qwen3.5-9B qwen.jinja --ai-sdk FOLDER

Each `--template` names a model and the file with its chat template. FOLDER is one in which
`npm install ai zod` has been run. The judges that are Python libraries run in the tests instead.
"""

import argparse
import json
import subprocess
from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from jinja2.sandbox import ImmutableSandboxedEnvironment

from tests.support.damage import damaged_histories, models_for
from tests.support.histories import policies
from tests.support.windows import Checked, outcome, stored
from transom.messages import FORMATS

Messages = list[dict[str, Any]]
_AI_SDK_JUDGE = Path(__file__).with_name("ai_sdk_judge.mjs")


def windows(output: str, models: list[str], examples: int) -> list[Messages]:
    """Windows that await a reply, made from histories in every format."""
    found = []

    @settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.data(), st.sampled_from(list(FORMATS)), st.sampled_from(models), policies(2500))
    def make(data: st.DataObject, format: str, model: str, policy: dict[str, Any]) -> None:
        entries = stored(data.draw(damaged_histories(format, model)), format, model)
        options = {"output": output, "model": model, "max_tokens": 20_000} | policy
        made = outcome(entries, format, accepted=False, **options)
        if isinstance(made, Checked) and made.messages[-1:] and _awaits_reply(made.messages):
            found.append(made.messages)

    make()
    return found


def _awaits_reply(messages: Messages) -> bool:
    return messages[-1]["role"] in ("user", "tool")


def _has_calls(messages: Messages) -> bool:
    return any(message.get("tool_calls") for message in messages)


def template_judge(path: Path) -> Callable[[Messages], str | None]:
    """Renders a request as Hugging Face's `apply_chat_template` does, and says why it failed."""

    def refuse(reason: str) -> None:
        raise ValueError(reason)

    jinja = ImmutableSandboxedEnvironment(extensions=["jinja2.ext.loopcontrols"])
    jinja.globals.update(raise_exception=refuse, strftime_now=datetime.now(UTC).strftime)
    template = jinja.from_string(path.read_text(encoding="utf-8"))

    def judge(messages: Messages) -> str | None:
        try:
            parsed = list(map(_as_a_server_parses, messages))
            template.render(messages=parsed, add_generation_prompt=True, bos_token="")
        except Exception as error:  # A template can fail in any way, and each is a refusal.
            return str(error)
        return None

    return judge


def _as_a_server_parses(message: dict[str, Any]) -> dict[str, Any]:
    """vLLM and llama.cpp decode the arguments, and leave no nulls for the template."""
    message = {"content": ""} | {key: value for key, value in message.items() if value is not None}
    if "tool_calls" in message:
        message["tool_calls"] = json.loads(json.dumps(message["tool_calls"]))
    for call in message.get("tool_calls", ()):
        call["function"]["arguments"] = json.loads(call["function"]["arguments"])
    return message


def ai_sdk_refusals(folder: Path, requests: list[Messages]) -> list[str | None]:
    command = ["node", str(_AI_SDK_JUDGE), str(folder.resolve())]
    answer = subprocess.check_output(command, input=json.dumps(requests).encode())
    refusals: list[str | None] = json.loads(answer)
    return refusals


def _report(judge: str, refusals: list[str | None]) -> None:
    reasons = Counter(reason[:100] for reason in refusals if reason is not None)
    print(f"{judge}: {reasons.total()} of {len(refusals)} windows refused", flush=True)
    for reason, count in reasons.most_common():
        print(f"  {count:4} {reason}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Put windows to real judges.")
    parser.add_argument("--template", nargs=2, action="append", default=[])
    parser.add_argument("--ai-sdk", type=Path)
    parser.add_argument("--examples", type=int, default=500)
    arguments = parser.parse_args()
    for model, file in arguments.template:
        requests = windows("openai_chat", [model], arguments.examples)
        judge = template_judge(Path(file))
        _report(f"{model}, without calls", [judge(r) for r in requests if not _has_calls(r)])
        _report(f"{model}, with calls", [judge(r) for r in requests if _has_calls(r)])
    if arguments.ai_sdk:
        requests = windows("ai_sdk", models_for("ai_sdk"), arguments.examples)
        _report("AI SDK", ai_sdk_refusals(arguments.ai_sdk, requests))


if __name__ == "__main__":
    main()
