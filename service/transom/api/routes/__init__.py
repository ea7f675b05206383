"""Every route of the API."""

from transom.api.routes import (
    access,
    branches,
    conversations,
    graphs,
    health,
    messages,
    metrics,
    models,
    owners,
    recordings,
    search,
    sections,
    sessions,
    tokens,
    windows,
)

TABLES = [
    sessions.routes,
    messages.routes,
    branches.routes,
    windows.routes,
    recordings.routes,
    search.routes,
    sections.routes,
    owners.routes,
    graphs.routes,
    tokens.routes,
    conversations.routes,
    models.routes,
    access.routes,
    health.routes,
    metrics.routes,
]
