"""The SQL of the slash commands that have been used as a workflow's."""

from core.base.db import Sql, sql


def note(name: str) -> Sql:
    return sql("INSERT INTO slash_commands VALUES (%(name)s) ON CONFLICT DO NOTHING", name=name)


def find(name: str) -> Sql:
    return sql("SELECT name FROM slash_commands WHERE name = %(name)s", name=name)
