import sys

from agents import Agent, RunConfig, Runner

from transom.client.openai_agents import TransomInputFilter, TransomSession

session = TransomSession(sys.argv[1])
Runner.run_sync(
    Agent("Vet", model="gpt-4o", tools=[session.read_history_tool("session")]),
    "My cat is Ada.",
    session=session,
    run_config=RunConfig(call_model_input_filter=TransomInputFilter(session=session)),
)
