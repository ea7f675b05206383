"""Takes back the rights that a database's default privileges give on Transom's tables.

Supabase, for one, has given its public `anon` role every right on each new table in `public`.

Postgres does not record where a right came from, so each table is cleared once, and whatever is
granted on it after that stays. A comment on the version table lists the cleared tables by OID. A
table that is restored from a dump gets the default privileges again, but it also gets a new OID.
"""

import structlog
from sqlalchemy import Connection, text

from transom.store.tables import metadata

_HEADING = "Default privileges have been revoked on:"

_COMMENT = text("SELECT obj_description(to_regclass(:table), 'pg_class')")
_OWN_TABLES = text("""
    SELECT relname || '=' || oid, oid FROM pg_class
    WHERE oid IN (SELECT to_regclass(name) FROM unnest(CAST(:names AS text[])) AS name)
        AND pg_has_role(relowner, 'USAGE')
""")
# A role that lacks some of its default rights on a table got the rest from an operator. Supabase's
# public roles are named, because tables keep their rights after the defaults have been dropped.
_GIVEN_BY_DEFAULT = text("""
    WITH tables AS (SELECT * FROM pg_class WHERE oid = ANY(CAST(:oids AS oid[]))),
    defaults AS (
        SELECT tables.oid, given.grantee, given.privilege_type
        FROM tables, pg_default_acl, aclexplode(defaclacl) AS given
        WHERE defaclobjtype = 'r' AND defaclrole = relowner AND defaclnamespace IN (0, relnamespace)
        UNION
        SELECT tables.oid, pg_roles.oid, privilege
        FROM tables, pg_roles, unnest(CAST(:usual AS text[])) AS privilege
        WHERE rolname IN ('anon', 'authenticated') AND NOT EXISTS (
            SELECT FROM pg_default_acl, aclexplode(defaclacl) AS given
            WHERE defaclobjtype = 'r' AND defaclrole = relowner
                AND defaclnamespace IN (0, relnamespace) AND given.grantee = pg_roles.oid
        )
    )
    SELECT CAST(CAST(oid AS regclass) AS text), string_agg(privilege_type, ', '),
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END
    FROM defaults JOIN tables USING (oid)
    WHERE grantee <> relowner AND (grantee = 0 OR pg_get_userbyid(grantee) <> current_user)
    GROUP BY oid, grantee
    HAVING bool_and((grantee, privilege_type) IN (
        SELECT held.grantee, held.privilege_type FROM aclexplode(relacl) AS held
    ))
""")
_ALL_RIGHTS = ["SELECT", "INSERT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"]

_log = structlog.get_logger()


def revoke_default_grants(connection: Connection, version_table: str) -> None:
    """Clear the tables that have not been cleared yet. It changes nothing if there are none."""
    cleared = set((connection.scalar(_COMMENT, {"table": version_table}) or "").split())
    tables = connection.execute(_OWN_TABLES, {"names": [version_table, *metadata.tables]}).all()
    if not (oids := [oid for label, oid in tables if label not in cleared]):
        return
    grants = connection.execute(_GIVEN_BY_DEFAULT, {"oids": oids, "usual": _ALL_RIGHTS}).all()
    for table, rights, role in grants:
        connection.exec_driver_sql(f"REVOKE {rights} ON {table} FROM {role} CASCADE")
    if grants:
        _log.warning("default_grants_revoked", roles=sorted({role for _, _, role in grants}))
    labels = " ".join(sorted(label for label, _ in tables))
    connection.exec_driver_sql(f"COMMENT ON TABLE {version_table} IS '{_HEADING} {labels}'")
