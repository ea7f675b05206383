"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from litestar import Litestar

from transom import inspector
from transom.api import metrics, problems, reference
from transom.api.delivery import delivered
from transom.api.dispatch import route
from transom.api.methods import with_other_methods
from transom.api.observe import observed
from transom.api.routes import TABLES
from transom.api.tracing import traced
from transom.auth.gate import Gate
from transom.auth.keyring import REFRESH_SECONDS, Keyring
from transom.errors import SetupError
from transom.recordings.retention import sweeper
from transom.runtime import background
from transom.runtime.background import Job
from transom.runtime.service import Service
from transom.search.respelling import respeller
from transom.sessions.retention import reaper
from transom.settings import Settings
from transom.store.database import Database
from transom.summaries import summariser
from transom.tokens.models import Models
from transom.turns.fitting import summary_needs
from transom.window.registry import strategies


def create_app(settings: Settings | None = None) -> Litestar:
    """The app for one process. The database must have been migrated."""
    service = _service(settings or Settings.from_environment())
    keyring = Keyring(service.database)
    jobs = _jobs(service, keyring)  # Here, since Granian hides an error in the lifespan.
    gate = Gate(service.settings, keyring)
    endpoints = [route(endpoint, service, gate) for routes in TABLES for endpoint in routes]
    app = Litestar(
        with_other_methods([*endpoints, *reference.handlers(), *inspector.handlers()]),
        exception_handlers={Exception: problems.handle},
        lifespan=[lambda _: _running(service, keyring, jobs)],
        openapi_config=None,
        logging_config=None,
    )
    handler = app.asgi_handler
    if service.settings.upstreams.strip(", "):
        from transom.api.proxying import Proxy  # Its HTTP client is slow to import.

        proxy = Proxy(service, gate)
        handler = proxy.before(handler)
        app.on_shutdown.append(proxy.close)
    app.asgi_handler = traced(observed(delivered(handler, service)))
    return app


def _jobs(service: Service, keyring: Keyring) -> list[Job]:
    return [
        Job("refresh_keys", keyring.refresh, REFRESH_SECONDS),
        Job("sample_pool", partial(metrics.sample_pool, service), 1, polls_database=False),
        Job("expire_cache", service.session_cache.expire, 10, polls_database=False),
        Job("expire_segments", service.segment_cache.expire, 10, polls_database=False),
        Job("close_pool", service.database.close_if_unused, 10, polls_database=False),
        reaper(service),
        sweeper(service),
        respeller(service),
        *summariser.jobs(service, summary_needs),
    ]


@asynccontextmanager
async def _running(service: Service, keyring: Keyring, jobs: list[Job]) -> AsyncIterator[None]:
    try:
        async with background.running(jobs, service.pace):
            yield
    finally:
        await keyring.close()
        await service.database.close()


def _service(settings: Settings) -> Service:
    if settings.database_url is None:
        raise SetupError("Set TRANSOM_DATABASE_URL, or use `transom serve` for a private cluster.")
    strategies()  # A broken plug-in should stop the start, not a request.
    models = Models(
        models_file=settings.models_file,
        vocabulary_dir=settings.vocabulary_dir,
        offline=settings.offline,
    )
    database = Database(
        settings.database_url,
        pool_size=settings.pool_size,
        timeout=settings.database_timeout,
        pooler=settings.database_pooler,
    )
    return Service(settings, database, models.load())
