"""The SQL of inquiries, whose rows last only until they are answered."""

from core.base.db import Sql, sql


def remove(key: str) -> Sql:
    """Remove an inquiry with its journal. A worker that still holds it loses its lease."""
    return sql("DELETE FROM runs WHERE key = %(key)s", key=key)
