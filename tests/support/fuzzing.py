"""Schemathesis's cases, most of them aimed at things that exist, held to the OpenAPI document."""

import random
from collections import Counter, defaultdict
from urllib.parse import quote

import hypothesis
import requests
import schemathesis
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.support.api import ok
from tests.support.keys import bearer
from tests.support.world import World
from transom.api.routes import TABLES
from transom.messages import FORMATS

_CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
_ENDPOINTS = {(each.method, each.path): each for routes in TABLES for each in routes}
_AIMED = 0.85
_WRITES_TO_A_WORLD = 40


class Fuzzer:
    def __init__(self, http, key, seed):
        self.statuses = defaultdict(Counter)
        self.failures = []
        self._http, self._key = http, key
        self._random = random.Random(seed)
        self._schema = schemathesis.openapi.from_dict(ok(http.get("/openapi.json")))
        self._schema.config.generation.update(with_security_parameters=False)
        self._worlds, self._writes = {}, 0

    @property
    def cases(self):
        return sum(counts.total() for counts in self.statuses.values())

    def round(self, *, valid, invalid):
        """Up to so many cases of each kind, for each operation."""
        with requests.Session() as self._session:
            self._session.trust_env = False
            for found in self._schema.get_all_operations():
                self._run(found.ok(), GenerationMode.POSITIVE, valid)
                self._run(found.ok(), GenerationMode.NEGATIVE, invalid)

    def _run(self, operation, mode, count):
        # Drawn first and sent after: Hypothesis would take the world's changes for flakiness.
        cases = []

        @hypothesis.seed(self._random.getrandbits(64))
        @hypothesis.settings(
            max_examples=count,
            derandomize=False,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(operation.as_strategy(generation_mode=mode))
        def draw(case):
            cases.append(case)

        try:
            draw()
        except hypothesis.errors.Unsatisfiable:
            assert mode == GenerationMode.NEGATIVE  # There is nothing to get wrong.
        for case in cases:
            self._send(case, _ENDPOINTS[operation.method.upper(), operation.path])

    def _send(self, case, endpoint):
        self._aim(case, endpoint)
        base_url = str(self._http.base_url)
        response = case.call(base_url=base_url, session=self._session, headers=bearer(self._key))
        self.statuses[case.operation.label][response.status_code] += 1
        try:
            case.validate_response(response, checks=_CHECKS)
        except FailureGroup as group:
            self.failures.append(f"{case.operation.label}: {group.message}")
        if endpoint.method != "GET" and response.status_code < 300:
            self._writes += 1
            if _empties(endpoint) or self._writes % _WRITES_TO_A_WORLD == 0:
                self._worlds.pop(_kind(endpoint), None)

    def _aim(self, case, endpoint):
        """Random names would only ever find that nothing has them."""
        if self._random.random() > _AIMED:
            return
        if (kind := _kind(endpoint)) not in self._worlds:
            self._worlds[kind] = World(self._http, self._random.choice(sorted(FORMATS)), kind)
        world = self._worlds[kind]
        names = world.path_parameters(endpoint.path)
        case.path_parameters = {name: quote(value, safe="") for name, value in names.items()}
        case.headers = {}
        if isinstance(case.query, dict) and self._random.random() < 0.7:
            case.query.pop("after", None)
            case.query |= world.query(endpoint)
        for fields in (case.query, case.body):
            if isinstance(fields, dict):
                self._name_real_things(fields, world.names)

    def _name_real_things(self, fields, names):
        index = self._random.randint(-2, 2)
        real = {
            **dict.fromkeys(["until", "rewind_to", "rewind_from", "through"], index),
            "session_id": names.get("sessions"),
            "owner": names["owners"],
            "entity_ids": [names.get("entities", "")],
            "document_ids": [names.get("documents", "")],
            "strategy": self._random.choice(["sliding_window", "middle_out"]),
            "model": self._random.choice(["gpt-4o", "claude-sonnet-4-5"]),
        }
        for name, value in real.items():
            if name in fields and self._random.random() < 0.8:
                fields[name] = value


def _kind(endpoint):
    return endpoint.segments[1] if endpoint.path_parameters else "sessions"


def _empties(endpoint):
    return endpoint.method == "DELETE" or endpoint.function.__name__ == "replace_messages"
