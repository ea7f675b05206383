"""A database as plain SQL. It needs no pg_dump or psql, whose versions must suit the server's."""

from tests.support.postgres import sql

_OURS = "(SELECT oid FROM pg_namespace WHERE nspname = current_schema())"
_TABLES = f"SELECT relname FROM pg_class WHERE relnamespace = {_OURS} AND relkind = 'r' ORDER BY 1"
_UNSUPPORTED = f"""
    SELECT relname FROM pg_class WHERE relnamespace = {_OURS} AND relkind NOT IN ('r', 'i')
    UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = {_OURS}
    UNION ALL SELECT typname FROM pg_type WHERE typnamespace = {_OURS} AND typtype IN ('d', 'e')
"""
_COLUMNS = """
    SELECT quote_ident(attname), format_type(atttypid, atttypmod), concat(
        ' DEFAULT ' || pg_get_expr(adbin, adrelid), CASE WHEN attnotnull THEN ' NOT NULL' END)
    FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""
# Foreign keys come last, since they need the primary keys.
_CONSTRAINTS = f"""
    SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s;',
        conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE connamespace = {_OURS} AND contype <> 'n'
    ORDER BY contype = 'f', conname
"""
_INDEXES = """
    SELECT replace(indexdef, ' ON ' || schemaname || '.', ' ON ') || ';' FROM pg_indexes
    WHERE schemaname = current_schema() AND indexname NOT IN (SELECT conname FROM pg_constraint)
    ORDER BY indexname
"""
_TIMES = """
    SELECT table_name, column_name FROM information_schema.columns
    WHERE table_schema = current_schema() AND data_type = 'timestamp with time zone'
"""


def dump(url):
    """The tables with their rows, constraints and indexes."""
    if others := sql(url, _UNSUPPORTED):
        raise NotImplementedError(f"Only tables and indexes can be dumped, not {others}.")
    tables = [_table(url, name) for (name,) in sql(url, _TABLES)]
    rest = [statement for query in (_CONSTRAINTS, _INDEXES) for (statement,) in sql(url, query)]
    return "\n".join([*tables, *rest, ""])


def load(url, statements, elapsed):
    """Every time moves on by `elapsed`, so that receipts and TTLs are as young as when dumped."""
    sql(url, f"DO $dump$ BEGIN {statements} END $dump$")
    for table, column in sql(url, _TIMES):
        # An interval of days would follow daylight saving time, and one of seconds does not.
        later = f"{column} + make_interval(secs => $1)"
        sql(url, f"UPDATE {table} SET {column} = {later}", elapsed.total_seconds())


def _table(url, name):
    columns = sql(url, _COLUMNS, name)
    definitions = ",\n".join(f"  {column} {kind}{rest}" for column, kind, rest in columns)
    text = f"CREATE TABLE {name} (\n{definitions}\n);\n"
    values = [column if kind == "bytea" else f"{column}::text" for column, kind, _ in columns]
    rows = sql(url, f"SELECT {', '.join(values)} FROM {name} AS t ORDER BY t")
    lines = ",\n".join(f"({', '.join(map(_literal, row))})" for row in rows)
    return f"{text}INSERT INTO {name} VALUES\n{lines};\n" if rows else text


def _literal(value):
    """Bytes are written as text where they are text, so that the dump can be read."""
    if value is None:
        return "NULL"
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        readable = text.encode() == value and text.isprintable()
        value = text.replace("\\", "\\\\") if readable else f"\\x{value.hex()}"
    return "'" + value.replace("'", "''") + "'"
