"""Gives each request one OpenTelemetry server span, if the operator has set OpenTelemetry up.

The ready-made ASGI middleware is not used. It records the path and the query, which can hold what a
user wrote, and it adds a span for every piece of a body.
"""

import sys

from litestar.types import ASGIApp, Message, Receive, Scope, Send

from transom.api.observe import method_and_route


def traced(app: ASGIApp) -> ASGIApp:
    if "opentelemetry.trace" not in sys.modules:
        return app
    from opentelemetry import propagate, trace

    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return app  # Some library has imported it, but nothing collects spans.
    tracer = trace.get_tracer("transom")

    async def in_span(scope: Scope, receive: Receive, send: Send) -> None:
        status = 500

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
            await send(message)

        with tracer.start_as_current_span(
            method_and_route(scope)[0],
            propagate.extract(_carrier(scope)),
            trace.SpanKind.SERVER,
            # An exception's text can quote anything.
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                await app(scope, receive, send_noting_status)
            except Exception:
                status = 500
                raise
            finally:
                method, route = method_and_route(scope)
                span.set_attribute("http.request.method", method)
                span.set_attribute("http.response.status_code", status)
                if route is not None:
                    span.update_name(f"{method} {route}")
                    span.set_attribute("http.route", route)
                if status >= 500:
                    span.set_status(trace.StatusCode.ERROR)

    return in_span


def _carrier(scope: Scope) -> dict[str, list[str]]:
    carrier: dict[str, list[str]] = {}
    for name, value in scope["headers"]:
        carrier.setdefault(name.decode("latin-1"), []).append(value.decode("latin-1"))
    return carrier
