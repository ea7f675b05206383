"""All the SQL: a module for each table, or for a query that spans several.

Start with `tables`, which explains the schema. `database` lends connections, `append` is the usual
write, and `history` is the read behind every window. `cluster` runs the private Postgres.
"""
