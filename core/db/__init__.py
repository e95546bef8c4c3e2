"""PostgreSQL: the connection pool and the schema."""

from core.db.database import Database, DatabaseDownError
from core.db.migrate import migrate
from core.db.statements import Row, Sql, as_json, planned, sql

__all__ = ["Database", "DatabaseDownError", "Row", "Sql", "as_json", "migrate", "planned", "sql"]
