// Puts results beside their calls, among the messages that are loaded.

const only = (kind, item) => item.parts.filter((part) => part.kind === kind);

/** Gemini's calls may have no ids, and are then answered by name. */
const idOf = ({ id, name }) => id ?? name;

/**
 * The items in the order to show them: `{item, joined, late, names}`. `joined` continues the step
 * above, `late` was moved up past other messages, and `names` gives each answered call's tool.
 */
export function paired(items) {
  const [steps, waiting] = [[], new Map()];
  for (const item of items) {
    // Logs reuse ids, so a result takes the nearest call that is still waiting.
    const own = new Map(
      only("call", item).map((call) => [idOf(call), { ...call, id: idOf(call) }]),
    );
    const calls = only("result", item)
      .map(idOf)
      .map((id) => own.get(id) ?? waiting.get(id)?.pop());
    const answered = calls.find((call) => call?.step)?.step;
    const step = answered ?? stepFor(item, steps);
    const names = new Map(calls.filter(Boolean).map(({ id, name }) => [id, name]));
    step.push({ item, names, joined: step.length > 0, late: step !== steps.at(-1) });
    for (const call of own.values()) {
      if (!names.has(call.id))
        waiting.set(call.id, [...(waiting.get(call.id) ?? []), { ...call, step }]);
    }
  }
  return steps.flat();
}

/** In Responses, calls made at once, and the reasoning before them, are separate items. */
function stepFor(item, steps) {
  const previous = steps.at(-1)?.at(-1).item;
  const leadsOn = previous && !previous.message.get("role") && previous.role === "assistant";
  const follows = only("call", item).length || previous?.parts[0]?.kind === "thinking";
  if (!(leadsOn && follows && item.role === "assistant")) steps.push([]);
  return steps.at(-1);
}
