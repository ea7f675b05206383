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
# A right goes if the default privileges give it, whatever else the role has or lacks.
#
# Tables keep their rights after the defaults have been dropped or narrowed. So Supabase's public
# roles also lose every right on a table that shows an earlier GRANT ALL: they have all the rights
# on it, or one that no client needs and that today's defaults do not give.
_GIVEN_BY_DEFAULT = text("""
    WITH held AS (
        SELECT pg_class.oid, grantee, privilege_type, EXISTS (
            SELECT FROM pg_default_acl, aclexplode(defaclacl) AS given
            WHERE defaclobjtype = 'r' AND defaclrole = relowner
                AND defaclnamespace IN (0, relnamespace)
                AND (given.grantee, given.privilege_type) = (acl.grantee, acl.privilege_type)
        ) AS by_default
        FROM pg_class, aclexplode(relacl) AS acl
        WHERE pg_class.oid = ANY(CAST(:oids AS oid[])) AND grantee <> relowner
            AND (grantee = 0 OR pg_get_userbyid(grantee) <> current_user)
    ),
    once_given_all AS (
        SELECT oid, grantee FROM held
        WHERE pg_get_userbyid(grantee) IN ('anon', 'authenticated')
        GROUP BY oid, grantee
        HAVING array_agg(privilege_type) @> CAST(:all AS text[])
            OR bool_or(privilege_type = ANY(CAST(:unneeded AS text[])) AND NOT by_default)
    )
    SELECT CAST(CAST(oid AS regclass) AS text), string_agg(DISTINCT privilege_type, ', '),
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END
    FROM held
    WHERE by_default OR (oid, grantee) IN (SELECT oid, grantee FROM once_given_all)
    GROUP BY oid, grantee
""")
_UNNEEDED_RIGHTS = ["TRUNCATE", "REFERENCES", "TRIGGER"]
_ALL_RIGHTS = ["SELECT", "INSERT", "UPDATE", "DELETE", *_UNNEEDED_RIGHTS]

_log = structlog.get_logger()


def revoke_default_grants(connection: Connection, version_table: str) -> None:
    """Clear the tables that have not been cleared yet. It changes nothing if there are none."""
    cleared = set((connection.scalar(_COMMENT, {"table": version_table}) or "").split())
    tables = connection.execute(_OWN_TABLES, {"names": [version_table, *metadata.tables]}).all()
    if not (oids := [oid for label, oid in tables if label not in cleared]):
        return
    values = {"oids": oids, "all": _ALL_RIGHTS, "unneeded": _UNNEEDED_RIGHTS}
    grants = connection.execute(_GIVEN_BY_DEFAULT, values).all()
    for table, rights, role in grants:
        connection.exec_driver_sql(f"REVOKE {rights} ON {table} FROM {role} CASCADE")
    if grants:
        _log.warning("default_grants_revoked", roles=sorted({role for _, _, role in grants}))
    labels = " ".join(sorted(label for label, _ in tables))
    connection.exec_driver_sql(f"COMMENT ON TABLE {version_table} IS '{_HEADING} {labels}'")
