"""The runner's hook before each model call."""

from asyncio import to_thread
from typing import Any, Unpack

from agents.run import CallModelData, ModelInputData

from transom.client.clients import Client
from transom.client.openai_agents import definitions
from transom.client.openai_agents.fitting import SessionCall, fit_items
from transom.client.openai_agents.session import TransomSession
from transom.client.options import Policy
from transom.errors import InvalidRequestError


class TransomInputFilter:
    """For `RunConfig.call_model_input_filter`. Keywords are a policy, such as `max_tokens`.

    With the run's `session`, it applies that session's policy, pins, sections and summary, and
    uses that session's client. It counts for the agent's model. Give `model` if the `RunConfig`
    names another.
    """

    def __init__(
        self,
        *,
        session: TransomSession | str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        model: str | None = None,
        client: Client | None = None,
        **policy: Unpack[Policy],
    ) -> None:
        if isinstance(session, str):
            session = TransomSession(session, base_url, api_key=api_key, client=client)
        if not isinstance(session, TransomSession | None):
            raise InvalidRequestError(
                f"`session` must be the runner's TransomSession or its id, not {session!r}."
            )
        self._session = session
        self._client = session._client if session else client or Client(base_url, api_key)
        self._model = model
        self._policy = policy

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        agent, instructions = data.agent, data.model_data.instructions
        choice = agent.model_settings.tool_choice
        options: dict[str, Any] = {
            **self._policy,
            "model": self._model or definitions.model_name(agent),
            "instructions": instructions,
            "tools": await definitions.tools(agent, data.context),
            "tool_choice": choice if isinstance(choice, str) else None,
            "response_format": definitions.response_format(agent),
            "include": "records",
        }
        items = data.model_data.input
        if self._session is None:
            fitted = await to_thread(fit_items, self._client, items, options)
        else:
            fitted = await to_thread(SessionCall(self._session, items, options).fit, agent)
        return ModelInputData(input=fitted, instructions=instructions)
