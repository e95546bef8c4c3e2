"""What is asked of the database server itself."""

from core.base.db.statements import sql

WRITE_PROBE = sql("CREATE TEMPORARY TABLE probe ON COMMIT DROP AS SELECT 1")
"""Takes new room on the disk, and so fails when that is full."""
SERVER = sql("SELECT current_setting('server_version') AS version, current_setting('fsync') AS fsync")
MIGRATIONS = sql("SELECT name FROM migrations")

PLAN_AFRESH = sql(
    "SELECT set_config('plan_cache_mode', 'force_custom_plan', true), set_config('jit', 'off', true)"
)
"""Opens a transaction of listings, whose best plan depends on how rare the values of their filters are."""
