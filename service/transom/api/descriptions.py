"""What the OpenAPI document says about names that recur in paths, queries and bodies."""

REQUEST = {
    "model": "The model's name, which decides how tokens are counted and the default budget.",
    "format": "The provider format in which the messages are written.",
    "output_format": "The provider format to answer in. By default, that of the messages.",
    "policy": "How windows are chosen, unless a request says otherwise.",
    "system_prompt": "Stored as the first message.",
    "max_stored_messages": "Past this many, an append deletes the oldest unpinned steps. "
    "0 or null for no cap.",
    "ttl_seconds": "The session expires this long after its last write.",
    "owner": "One of your end users, named by the rules of a session's id.",
    "if_exists": "With `return`, a taken id gives 200 and that session, untouched.",
    "create": "Make the session if it is missing.",
    "until": "A message's id or index: act on the history as of that message.",
    "rewind_to": "A message's id or index. All that follows it is removed first.",
    "rewind_from": "Like `rewind_to`, but that message is removed too.",
    "keep_branch": "Set removed messages aside as a branch. By default only a sync does.",
    "sync": "Make the history match the messages, which are `all` of yours or their `tail`.",
    "instructions": "A system text for this request alone, placed after the stored prompt.",
    "tools": "Counted against the budget. Send them to the provider yourself.",
    "tool_choice": "Counted against the budget.",
    "response_format": "Counted against the budget.",
    "keep_pinned": "Spare the pinned messages.",
    "keep_summary": "Keep the summary, even if this changes or removes messages that it covers.",
    "limit": "The most items in the page.",
    "after": "Where to go on from: the cursor that the last page gave.",
}

ANSWER = {
    "token_count": "Tokens in all.",
    "version": "Rises by one with each change to the session.",
    "message_ids": "The stored messages that this draws on.",
    "created": "Whether this request made the session.",
    "last_message_at": "The `created_at` of the last message.",
    "forked_from": "The id of the session of which this one began as a copy.",
    "owner": "The end user whose session this is.",
    "exact": "False if the count includes an estimate or a margin.",
    "warnings": "What was left out or changed.",
}

PATH = {
    "/v1/sessions/{id}": ("The session's id.", "support-42"),
    "/messages/{ref}": ("A message's id, or an index: 0 is the first and -1 the last.", "-1"),
    "/branches/{branch}": ("The branch's id.", "br_0123456789ab000000000003"),
    "/results/{call_id}": ("The call's id, or what a window's marker gives for it.", "call_1"),
    "/context/{name}": ("The section's name.", "notes"),
    "/v1/owners/{owner}": ("The owner's name.", "user-7"),
    "/v1/graphs/{graph}": ("The graph's name.", "shop"),
    "/entities/{id}": ("The entity's id.", "customer/7"),
    "/documents/{id}": ("The document's id.", "refunds"),
    "/v1/conversations/{id}": ("The conversation's id, which is also its session's.", "conv_1"),
    "/v1/models/{name}": ("The model's name.", "gpt-4o"),
}
"""A description and an example for the parameter with which a path ends."""
