import sys

from pydantic_ai import Agent
from pydantic_ai.models.test import TestModel

from transom.client.pydantic_ai import TransomCapability

memory = TransomCapability(sys.argv[1], max_tokens=8000, read_history="session")
model = TestModel(call_tools=[], custom_output_text="That is all.")
Agent(model, capabilities=[memory]).run_sync("My cat is Ada.")
