"""PostgreSQL: the connection pool and the schema."""

from core.db.database import Database, DatabaseDownError, Row, Sql, as_json, planned, sql
from core.db.migrate import migrate

__all__ = ["Database", "DatabaseDownError", "Row", "Sql", "as_json", "migrate", "planned", "sql"]
