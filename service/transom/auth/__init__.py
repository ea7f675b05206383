"""Who is calling, and what they may do.

Start with `gate`, which admits or refuses each request. `keyring` caches what the database says
about keys, and `keys` makes, lists and revokes them.
"""
