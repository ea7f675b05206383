import sys

from transom.client import Client, MessageHistory, read_history_tool

session = sys.argv[1]
history = MessageHistory(session_id=session)
history.add_user_message("My cat is Ada.")
history.add_ai_message("That is all.")

client = Client()
assert "read_history" in str(read_history_tool("openai_chat"))
assert "Ada" in client.read_history(session, {"query": "cat"})

document = {"format": "txt", "name": "notes", "source": {"bytes": b"Feed her."}}
message = {"role": "user", "content": [{"text": "Read this."}, {"document": document}]}
window = client.fit([message], format="bedrock_converse", model="amazon.nova-pro-v1:0")
assert window.messages == [message]
