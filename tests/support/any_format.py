"""Windows from any format to any other, each judged by its provider's rules."""

import json

from tests.support import (
    ai_sdk,
    ai_sdk_rules,
    converse,
    converse_rules,
    gemini,
    gemini_rules,
    provider_rules,
)
from tests.support.windows import MODELS, stored, window_of
from transom.messages import FORMATS

_MODELS = MODELS | {
    converse.FORMAT: converse.CLAUDE,
    ai_sdk.FORMAT: "gpt-5",
    gemini.FORMAT: gemini.MODEL,
}


def entries_of(messages, format, model=None):
    return stored(messages, format, model or _MODELS[format])


def judged(messages, format, output=None, *, model=None, types=True, **options):
    output = output or format
    entries, model = entries_of(messages, format, model), model or _MODELS[output]
    made = window_of(entries, format, output=output, model=model, accepted=False, **options)
    system = made.fields.get("system")
    if output == converse.FORMAT:
        found = converse_rules.violations(made.messages, system)
        found += converse_rules.type_errors(made.messages, system) if types else []
        assert not found, (found, json.dumps(made.messages))
    elif output == ai_sdk.FORMAT:
        assert not ai_sdk_rules.violations(made.messages), json.dumps(made.messages)
    elif output == gemini.FORMAT:
        found = gemini_rules.violations(made.messages, system, signed="gemini-3" in model)
        found += gemini_rules.type_errors(made.messages, system) if types else []
        assert not found, (found, json.dumps(made.messages))
    else:
        provider_rules.check(output, made.messages, system=system, model=model, types=False)
    for message in made.messages:
        FORMATS[output].check_new(message)
    return made
