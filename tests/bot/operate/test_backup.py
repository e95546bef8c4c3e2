import asyncio
import hashlib
import io
import json
import os
import tarfile
import zipfile
from types import SimpleNamespace

import psycopg
import pytest

from bot.backup import create, folders, make_backup, restore_backup, store
from bot.backup import restore as restoring
from bot.settings import Settings
from core.base.db import Database, migrate
from core.base.db.migrate import migrations
from core.base.errors import WatchbillError
from core.ops.console.store import TRANSIENT_TABLES
from tests.bot.operate.support import calling
from tests.harness import until
from tests.mcp.chat import command
from tests.mcp.servers import free_port
from tests.mcp.test_oauth import browse, link_in

NEW_KEY = "the key of the new place"


def rows(url, query):
    with psycopg.connect(url, autocommit=True, options="-c TimeZone=UTC") as db:
        cursor = db.execute(query)
        return cursor.fetchall() if cursor.description else None


def contents(url):
    names = rows(url, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {
        name: rows(url, f"SELECT t::text FROM {name} AS t ORDER BY 1")
        for (name,) in names
        if name not in TRANSIENT_TABLES
    }


def schema(url):
    return rows(
        url,
        """SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
        UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'
        UNION ALL SELECT tgname || tgenabled::text FROM pg_trigger WHERE NOT tgisinternal ORDER BY 1""",
    )


async def test_an_installation_moves_with_all_that_it_holds(ops, remote, managed_url, database_url):
    port, slack = free_port(), ops.slack
    ops.env |= {"WATCHBILL_PORT": str(port), "WATCHBILL_PUBLIC_URL": f"http://127.0.0.1:{port}"}
    wiki = {"url": remote.url, "oauth": "workspace", "deferred": False}
    ops.write("default/.mcp.json", json.dumps({"mcpServers": {"wiki": wiki}}))
    old = await ops.start()
    await browse(link_in(await command(ops, "mcp login wiki")), "robot")
    await command(ops, "memory add The mascot is a quokka")
    await ops.ask(calling("send_artifact", name="notes.txt", text="tab\there \\N 日本語"))
    waiting = await ops.ask(calling("restart", target="api"))
    (ops.folder / "data/policy.yaml").write_text("{}\n")
    room = ops.folder / "data/threads/default-1/files"
    room.mkdir(parents=True)
    (room / "build.sh").write_text("make")
    await old.stop()
    meanwhile = await slack.say("Is anybody there?", mention=True, deliver=False)

    assert (await ops.run("backup", "all.zip")).code == 0
    assert (ops.folder / "all.zip").stat().st_mode & 0o777 == 0o600
    home = ops.folder / "new"
    ops.env |= {"DATABASE_URL": managed_url, "WATCHBILL_DATA_DIR": str(home), "WATCHBILL_SECRET_KEY": NEW_KEY}
    del ops.env["WATCHBILL_WORKSPACES"]
    ops.workspaces.rename(ops.folder / "gone")
    restored = await ops.run("restore", "all.zip", "--resume")
    assert restored.code == 0, restored.err
    before, after = contents(database_url), contents(managed_url)
    assert {name for name in before if before[name] != after[name]} == {"audit", "audit_head", "mcp_secrets"}
    assert schema(managed_url) == schema(database_url)
    assert (home / "threads/default-1/files/build.sh").read_text() == "make"
    assert (home / "policy.yaml").exists() and not (home / "secret.key").exists()

    async with Database(managed_url) as ops.db:
        await ops.start()
        await ops.press(waiting, "Approve")
        await until(lambda: ops.texts(waiting)[-1] == "Result: restart of api done")
        assert ops.effects() == ["restart api"]
        assert await until(lambda: ops.texts(meanwhile) == ["Noted."])
        await ops.ask("Which mascot?")
        assert "quokka" in ops.model.requests[-1].last_user_text
        [artifact] = await ops.rows("SELECT id FROM artifacts")
        await ops.ask(calling("read_artifact", **artifact))
        assert "tab\there \\N 日本語" in ops.model.requests[-1].tool_results[-1]
        assert "done as robot" in ops.texts(await ops.ask(calling("wiki_whoami")))[-1]
    assert (await ops.run("audit", "verify")).code == 0


async def test_what_happened_after_a_backup_does_not_happen_again(ops, slack):
    first = await ops.start()
    untouched = await ops.ask(calling("restart", target="untouched"))
    approved = await ops.ask(calling("restart", target="approved"))
    busy = await ops.ask(calling("restart", target="busy", until="go"))
    await slack.press(await ops.card(busy, "Approve"), "Approve")
    await until(ops.effects)
    assert (await ops.run("backup", "night.zip")).code == 0

    (ops.folder / "go").touch()
    await ops.press(approved, "Approve")
    await until(lambda: "done" in ops.texts(approved)[-1])
    answered = await ops.ask("Hello")
    lost = await ops.ask(calling("restart", target="lost"))
    [last] = await ops.rows("SELECT max(id) AS id FROM runs")
    assert "Stop every Watchbill process" in (await ops.run("restore", "night.zip", "--replace")).err
    await first.stop()
    assert "do things twice" in (await ops.run("restore", "night.zip", "--replace", "--resume")).err
    shown = [ops.texts(thread) for thread in (approved, busy, answered)]
    restored = await ops.run("restore", "night.zip", "--replace")
    assert restored.code == 0 and "Messages sent since will not be answered" in restored.out, restored.err
    assert not await ops.rows("SELECT FROM runs WHERE status <> 'waiting' AND finished_at IS NULL")

    await ops.start()
    await ops.ask(calling("restart", target="new"))
    assert (await ops.rows("SELECT max(id) AS id FROM runs"))[0]["id"] > last["id"] + 100
    await ops.press(lost, "Approve")
    assert "nothing with that number" in slack.ephemerals[-1].text
    await ops.press(untouched, "Approve")
    assert ops.effects() == ["restart busy", "restart approved", "restart untouched"]
    assert [ops.texts(thread) for thread in (approved, busy, answered)] == shown


@pytest.fixture
def places(tmp_path, database_url, empty_database_url):
    """A backup of one installation, and an empty one."""

    def place(name, url):
        home = tmp_path / name
        return Settings(
            _env_file=None, DATABASE_URL=url, data_dir=home, WATCHBILL_WORKSPACES=home / "workspaces"
        )

    old, new, file = place("old", database_url), place("new", empty_database_url), tmp_path / "backup.zip"
    rows(
        database_url, "INSERT INTO blocks (workspace, person, name) VALUES ('default', 'slack:U1', 'mallory')"
    )
    (old.threads / "room/files").mkdir(parents=True)
    (old.threads / "room/files/a").write_text("from the backup")
    make_backup(old, file, pytest.fail)
    return SimpleNamespace(old=old, new=new, file=file, old_url=database_url, new_url=empty_database_url)


def restore(settings, file, replace=False):
    return "\n".join(restore_backup(settings, file, replace=replace, resume=False))


def rewrite(file, name, change):
    with zipfile.ZipFile(file) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(file, "w") as archive:
        for member, content in members.items():
            if content is not None:
                archive.writestr(member, content)


def tar_of(*entries):
    def entry(name, link=""):
        made = tarfile.TarInfo(name)
        made.type, made.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
        return made.tobuf()

    return lambda _: b"".join(entry(*fields) for fields in entries) + bytes(1024)


def test_a_bad_file_is_refused_and_changes_nothing(places, tmp_path):
    file, good, outside = places.file, places.file.read_bytes(), tmp_path / "outside"
    outside.mkdir()
    rows(places.old_url, "UPDATE blocks SET name = 'as it is now'")
    (places.old.threads / "room/files/a").write_text("as it is now")
    before = contents(places.old_url)

    def manifest(**fields):
        return lambda text: json.dumps(json.loads(text) | fields)

    def flip(bits):
        """Counted from the last entry of the file's directory."""
        content = bytearray(good)
        for place, bit in bits.items():
            content[good.rindex(b"PK\1\2") + place] ^= bit
        file.write_bytes(content)

    def flip_a_letter():
        rewrite(file, "tables/blocks", lambda same: same)
        file.write_bytes(file.read_bytes().replace(b"mallory", b"mellory"))

    for spoil, words in [
        (lambda: file.write_bytes(good[:-30]), "cut short"),
        (lambda: file.write_bytes(b""), "not a backup"),
        (lambda: rewrite(file, "manifest.json", lambda _: None), "did not make"),
        (lambda: rewrite(file, "tables/runs", lambda _: None), "tables/runs is missing"),
        (lambda: rewrite(file, "manifest.json", manifest(watchbill_backup=2, tables=0)), "newer release"),
        (lambda: rewrite(file, "manifest.json", manifest(migrations=["9999_next.sql"])), "newer release"),
        (lambda: rewrite(file, "threads.tar", tar_of(["../../../outside/x"])), "leads out"),
        (flip_a_letter, "damaged"),
        (lambda: flip({8: 1}), "has a password"),
        (lambda: flip({10: 4}), "bad header"),
        (lambda: flip({9: 8, 46: 128}), "damaged"),
        (lambda: file.write_bytes(good[:-3] + b"\x40" + good[-2:]), "bad header"),
    ]:
        file.write_bytes(good)
        spoil()
        with pytest.raises(WatchbillError, match=words):
            restore(places.old, file, replace=True)
    assert contents(places.old_url) == before and not list(outside.iterdir())
    assert [path.name for path in places.old.threads.iterdir()] == ["room"]
    assert (places.old.threads / "room/files/a").read_text() == "as it is now"


def test_no_path_or_link_in_a_backup_leads_out_of_its_folder(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    for number, entries in enumerate(
        [[[f"{outside}/x"]], [["door", str(outside)], ["door/x"]], [["x", f"{outside}/x"], ["x"]]]
    ):
        (folder := tmp_path / str(number)).mkdir()
        with pytest.raises((WatchbillError, zipfile.BadZipFile), match=r"leads out|File exists"):
            folders.unpack(io.BytesIO(tar_of(*entries)(None)), folder, lambda _: None)
    assert not list(outside.iterdir())


def test_data_is_replaced_only_when_told_and_configuration_and_strangers_never(places):
    (places.old.workspaces / "default").mkdir(parents=True)
    with pytest.raises(WatchbillError, match=r"already holds data.*--replace"):
        restore(places.old, places.file)
    assert "was kept as it is" in restore(places.old, places.file, replace=True)
    assert (places.old.workspaces / "default").is_dir()

    rows(places.new_url, "CREATE TABLE invoices AS SELECT 1 AS number")
    with pytest.raises(WatchbillError, match=r"not Watchbill's: public\.invoices"):
        restore(places.new, places.file, replace=True)
    assert contents(places.new_url) == {"invoices": [("(1)",)]} and not places.new.threads.exists()


def test_a_database_that_was_only_migrated_needs_no_replace(places):
    async def only_migrate():
        async with Database(places.new_url) as db:
            await migrate(db)

    asyncio.run(only_migrate())
    assert "Restored" in restore(places.new, places.file)


def test_schedules_and_sources_start_from_the_restore(places):
    rows(
        places.old_url,
        """INSERT INTO schedules VALUES ('nightly', '2020-01-01');
        INSERT INTO trigger_states (workspace, trigger, seen_with) VALUES ('default', 'mail', 'digest')""",
    )
    make_backup(places.old, places.file, pytest.fail)
    query = "SELECT served_until < '2021-01-01', seen_with FROM schedules, trigger_states"
    restore(places.new, places.file)
    assert rows(places.new_url, query) == [(False, None)]


def test_a_backup_is_one_moment_and_a_failed_one_leaves_the_last_in_place(places, monkeypatch, tmp_path):
    copy_out, good = store.copy_out, places.file.read_bytes()

    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(store, "copy_out", interrupted)
    with pytest.raises(KeyboardInterrupt):
        make_backup(places.old, places.file, pytest.fail)
    assert places.file.read_bytes() == good and not list(tmp_path.glob(".*"))

    def beside_a_writer(db, archive, table, names):
        if table == "audit":
            rows(places.old_url, "UPDATE blocks SET name = 'later'")
        copy_out(db, archive, table, names)

    monkeypatch.setattr(store, "copy_out", beside_a_writer)
    make_backup(places.old, places.file, pytest.fail)
    assert b"mallory" in zipfile.ZipFile(places.file).read("tables/blocks")

    (tmp_path / ".env").write_text("SLACK_BOT_TOKEN=precious")
    for settings, file, words in [
        (places.old, tmp_path / ".env", "exists and is not a backup"),
        (places.old, places.old.threads / "backup.zip", "somewhere else"),
        (places.new, tmp_path / "empty.zip", "nothing to back up"),
    ]:
        with pytest.raises(WatchbillError, match=words):
            make_backup(settings, file, pytest.fail)


def test_an_older_backup_is_migrated_and_any_kind_of_table_is_carried(places, monkeypatch):
    added = """CREATE TABLE readings (id serial, day date, twice int GENERATED ALWAYS AS (id * 2) STORED)
        PARTITION BY RANGE (day); CREATE TABLE readings_rest PARTITION OF readings DEFAULT;
        CREATE INDEX ON readings (day); INSERT INTO readings (day) SELECT '2026-02-01' FROM blocks"""
    for module in (create, restoring):
        monkeypatch.setattr(module, "migrations", lambda: migrations() | {"9999_next.sql": added})
    restore(places.new, places.file)
    make_backup(places.new, places.file, pytest.fail)
    restore(places.old, places.file, replace=True)
    rows(places.old_url, "INSERT INTO readings (day) VALUES ('2026-03-01')")
    assert contents(places.old_url)["readings"] == [("(1,2026-02-01,2)",), ("(2,2026-03-01,4)",)]


def test_folders_come_back_as_they_were_and_no_link_is_followed(tmp_path):
    source, target, stream, warnings = tmp_path / "source", tmp_path / "target", io.BytesIO(), []
    deep = source.joinpath(*["d"] * 201)
    deep.mkdir(parents=True)
    target.mkdir()
    (tmp_path / "token").write_text("xoxb-private")
    (source / "link").symlink_to(tmp_path)
    os.mkfifo(source / "pipe")
    odd = os.fsdecode(b"caf\xe9\n" + b"x" * 200)
    (source / odd).write_bytes(big := hashlib.shake_128().digest(2**20 + 7))
    (source / odd).chmod(0o4755)
    os.utime(source / odd, (1000, 1000))

    folders.pack(source, stream, warnings.append)
    assert b"xoxb-private" not in stream.getvalue() and ["too long" in w for w in warnings] == [True]
    folders.unpack(io.BytesIO(stream.getvalue()), target, lambda _: None)
    assert {path.name for path in target.iterdir()} == {"d", "link", odd}
    assert (target / "link").readlink() == tmp_path and (target / odd).read_bytes() == big
    assert ((target / odd).stat().st_mode & 0o7777, (target / odd).stat().st_mtime) == (0o755, 1000)


def test_swapped_files_go_back_if_the_commit_fails(tmp_path):
    (tmp_path / "room").write_text("old")
    with pytest.raises(ConnectionError), folders.replacing(tmp_path) as (new, swap):
        (new / "room").write_text("new")
        swap()
        assert (tmp_path / "room").read_text() == "new"
        raise ConnectionError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
