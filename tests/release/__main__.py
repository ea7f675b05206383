"""Records a release, so that every later version is tested against it.

    python -m tests.release [CHECKOUT]

The checkout is this one unless another is named. Its pyproject.toml gives the version.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from tests.release import releases
from tests.release.data.recording import record
from tests.release.surface import http
from tests.support.data import REPOSITORY
from tests.support.postgres import running_postgres, scratch_database
from tests.support.server import Server


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.release", description=__doc__)
    parser.add_argument("checkout", nargs="?", type=Path, default=REPOSITORY)
    parser.add_argument("--replace", action="store_true", help="record a release again")
    options = parser.parse_args()
    checkout = options.checkout.resolve()
    if not (checkout / "service" / "transom").is_dir():
        parser.error(f"{checkout} is not a checkout of Transom")
    release = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]["version"]
    if release in releases.RELEASES and not options.replace:
        parser.error(f"{release} is recorded already. Raise the version, or pass --replace.")

    # From here on, every subprocess runs the checkout's code, with no setting of the caller's.
    postgres_url = os.environ.get("TRANSOM_TEST_DATABASE_URL")
    for name in [name for name in os.environ if name.startswith("TRANSOM_")]:
        del os.environ[name]
    os.environ |= {"PYTHONPATH": str(checkout / "service"), "TRANSOM_OFFLINE": "1"}
    with running_postgres(postgres_url) as postgres, scratch_database(postgres) as url:
        files = record(url) | _surface(url)

    shutil.rmtree(releases.FOLDER / release, ignore_errors=True)
    (releases.FOLDER / release).mkdir(parents=True)
    for name, content in files.items():
        releases.write(release, name, content)
    print(f"Recorded {release} in {releases.FOLDER / release}")


def _surface(url):
    command = [sys.executable, "-m", "tests.release.surface"]
    parts = json.loads(subprocess.check_output(command, cwd=REPOSITORY))
    with Server(url) as server, server.client() as client:
        parts["http"] = http.describe(client.get("/openapi.json").json())
    return {f"{name}.json": part for name, part in parts.items()}


if __name__ == "__main__":
    main()
