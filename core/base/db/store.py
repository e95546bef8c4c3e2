"""What is asked of the database server itself."""

from core.base.db.statements import sql

WRITE_PROBE = sql("CREATE TEMPORARY TABLE probe ON COMMIT DROP AS SELECT 1")
"""Takes new room on the disk, and so fails when that is full."""
SERVER = sql("SELECT current_setting('server_version') AS version, current_setting('fsync') AS fsync")
MIGRATIONS = sql("SELECT name FROM migrations")
