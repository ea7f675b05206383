import sys

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel

from transom.client.langchain import TransomChatMessageHistory, TransomMiddleware


class Model(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


session = sys.argv[1]
middleware = TransomMiddleware(max_tokens=8000, read_history="session")
agent = create_agent(Model(messages=iter(["That is all."])), middleware=[middleware])
agent.invoke({"messages": ["My cat is Ada."]}, {"configurable": {"thread_id": session}})
assert len(TransomChatMessageHistory(session).messages) == 2
