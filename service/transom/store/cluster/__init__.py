"""The private Postgres cluster that Transom runs when it is given no database.

Start with `private_cluster` in `sharing.py`, which lets several commands use one cluster.
`postgres.py` controls the server, `binaries.py` finds its programs, and `os_user.py` chooses the
user that runs them.
"""

from transom.store.cluster.sharing import private_cluster

__all__ = ["private_cluster"]
