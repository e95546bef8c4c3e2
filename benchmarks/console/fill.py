"""Fills a new database as the previous release would have, so that the first start on it is an upgrade."""

import json
from pathlib import Path

import psycopg

from benchmarks.console import company
from core.base.db.migrate import LEDGER, applying, migrations

_FIRST_OF_CONSOLE = "0027"


def fill(url, runs, realm):
    """Does nothing to a database that has a schema. Returns how many runs it was filled with."""
    with psycopg.connect(url, autocommit=True) as db:
        if db.execute("SELECT to_regclass('runs')").fetchone()[0]:
            return int(db.execute("SELECT obj_description('runs'::regclass)").fetchone()[0])
        with db.transaction():
            db.execute(LEDGER.text)
            for name, script in migrations().items():
                if name < _FIRST_OF_CONSOLE:
                    db.execute(applying(name, script).text)
            db.execute(
                "CREATE TEMPORARY TABLE given AS SELECT %s::int AS runs, %s::text AS realm, %s::json AS company",
                [runs, realm, json.dumps(company.tables(runs))],
            )
            db.execute(Path(__file__).with_name("fill.sql").read_text())
            db.execute(f"COMMENT ON TABLE runs IS '{runs}'")
        db.execute("VACUUM ANALYZE")
    return runs
