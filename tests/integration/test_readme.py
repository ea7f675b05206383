import json
import re
import subprocess

from tests.support.data import REPOSITORY

README = (REPOSITORY / "README.md").read_text()


def test_the_three_calls_give_the_window_that_the_readme_shows(server):
    calls, shown = re.search(
        r"```sh\n(curl .*?)```\s*```json\n(.*?)```", README, re.DOTALL
    ).groups()
    calls = calls.replace(":8000/", f":{server.port}/")
    script = f'curl() {{ command curl --noproxy "*" -sSf "$@"; echo; }}\n{calls}'
    printed = subprocess.run(["sh", "-ec", script], capture_output=True, text=True, check=True)
    window = re.sub(r"msg_\w+", "msg_…", printed.stdout.splitlines()[-1])
    assert json.loads(window) == json.loads(shown)
