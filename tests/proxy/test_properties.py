"""The proxy has no window logic of its own, whatever the history, the policy and the spelling."""

from uuid import uuid4

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.api import user
from tests.support.histories import histories, policies
from tests.support.model import messages_of
from tests.support.proxying import MODELS, ask
from tests.support.upstream import MESSAGES


def respelled(value):
    if isinstance(value, dict):
        return {key: respelled(value[key]) for key in reversed(value)}
    return [respelled(each) for each in value] if isinstance(value, list) else value


@settings(max_examples=40, suppress_health_check=list(HealthCheck))
@given(data=st.data(), policy=policies())
def test_the_provider_is_sent_the_window_of_the_requests_own_list(
    http, upstream, api, data, policy
):
    def drawn(most):
        messages = [each["message"] for each in data.draw(histories(api.format, most=most))]
        return [message for message in messages if message.get("type") != "item_reference"]

    shared, session = [user("First"), *drawn(8)], uuid4().hex
    policy |= {"recall_tokens": 0, "reserve_tokens": 100}
    earlier = respelled(shared) + data.draw(st.sampled_from([[], [user("To be replaced")]]))
    later = [*shared, user("Last")]
    upstream.reset()
    upstream.script += [lambda it: it.send_json(429, {})] * 3
    for history in (earlier, later, [*later, user("One more")]):
        answer = ask(http, api, history, Session=session, Policy=policy)
        listed = {"messages": history, "format": api.format, "model": MODELS[api]}
        window, sent = http.post("/v1/window", json=listed | policy), upstream.received[-1].json
        assert ("transom-window" in answer.headers) == window.is_success
        expected = window.json() if window.is_success else {"messages": history}
        assert messages_of(sent) == expected["messages"]
        if api is MESSAGES:
            assert sent.get("system") == expected.get("system")
