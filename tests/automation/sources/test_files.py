import os
import shutil

import pytest
from pydantic import ValidationError

from core.automation.sources import files
from core.automation.sources.files import Files, FilesSettings
from core.automation.sources.folders import WatchedFolders
from core.base.errors import WatchbillError
from tests.automation.sources.watcher import Watcher


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "watched/sre").mkdir(parents=True)
    return folder


def watch(home, **settings):
    return Watcher(Files(WatchedFolders(home.parent)).look, FilesSettings(**settings))


async def settled(watcher):
    assert await watcher.look(seconds=30) == []
    return await watcher.look(seconds=10)


async def test_a_file_fires_once_it_has_stopped_changing_and_again_when_it_changes(home):
    (home / "old.txt").write_text("was here")
    watcher = watch(home)
    assert await watcher.look() == []
    (file := home / "new.txt").write_text("half")
    assert await watcher.look(seconds=30) == [] and watcher.again_at == watcher.now + files.SETTLE
    file.write_bytes("half and café\n".encode("cp1252") + b"x" * 20_000)
    assert await watcher.look(seconds=10) == await watcher.look(seconds=9) == []
    [new] = await watcher.look(seconds=1)
    assert (
        new.title == "New file: new.txt" and "half and café" in new.data and new.data.endswith("x" * 20_000)
    )
    assert await settled(watcher) == [] and watcher.again_at is None
    file.write_text("")
    [changed] = await settled(watcher)
    assert changed.title == "Changed file: new.txt" and changed.id != new.id


async def test_patterns_choose_in_any_case_and_leave_out_hidden_and_unfinished_files(home):
    (home / "in/deep").mkdir(parents=True)
    chosen, every = (
        watch(home, folder="./in/", patterns=["*.csv", "!skip*"]),
        watch(home, patterns=["!*.csv"]),
    )
    await chosen.look(), await every.look()
    for name in ("A.CSV", "deep/b.csv", "skip.csv", ".c.csv", "~$d.csv", "e.csv.part", "f\udcff\n.txt"):
        (home / "in" / name).touch()
    assert {e.title for e in await settled(chosen)} == {"New file: in/A.CSV", "New file: in/deep/b.csv"}
    assert [e.title for e in await settled(every)] == ["New file: in/f\ufffd .txt"]


async def test_replicas_agree_and_a_volume_that_comes_back_is_not_new(home, tmp_path):
    (home / "old.txt").touch()
    here = watch(home)
    await here.look()
    (home / "old.txt").rename(tmp_path / "away")
    assert await settled(here) == []
    (tmp_path / "away").rename(home / "old.txt")
    (home / "new.txt").touch()
    there = watch(shutil.copytree(home, tmp_path / "other mount/sre"))
    there.state = here.state
    [event] = await settled(here)
    assert await settled(there) == [event] and event.title == "New file: new.txt"


async def test_links_and_pipes_lead_nowhere(home, tmp_path):
    (other := tmp_path / "watched/finance").mkdir()
    (other / "pay.txt").write_text("secret")
    watcher = watch(home)
    await watcher.look()
    (home / "file").symlink_to(other / "pay.txt")
    (home / "folder").symlink_to(other)
    os.mkfifo(home / "pipe")
    assert await settled(watcher) == []
    with pytest.raises(WatchbillError, match="symbolic link"):
        await watch(home, folder="folder").look()
    for path, cause in (
        ("file", "symbolic link"),
        ("folder/pay.txt", "symbolic link"),
        ("pipe", "not a file"),
    ):
        with pytest.raises(WatchbillError, match=cause):
            WatchedFolders(home.parent).read("sre", path, 100)


@pytest.mark.parametrize("folder", ["../finance", "a/../../b", "/etc", "~/x", "..\\x", ".ssh", "a\0"])
def test_a_folder_outside_is_refused(folder):
    with pytest.raises(ValidationError, match="within the workspace's watched folder"):
        FilesSettings(folder=folder)


def test_a_root_that_would_show_the_bots_own_files_is_refused(tmp_path):
    for folder in ("data/watched/sre", "data/threads", "app/workspaces/sre"):
        (tmp_path / folder).mkdir(parents=True)
    private = [tmp_path / "data", tmp_path / "app/workspaces"]
    assert WatchedFolders(tmp_path / "data/watched", private).list("sre", "") == []
    for root, name in (("", "data"), ("", "app"), ("data", "threads"), ("app/workspaces", "sre")):
        with pytest.raises(WatchbillError, match="Watchbill's own files"):
            WatchedFolders(tmp_path / root, private).list(name, "")


async def test_more_files_than_a_look_may_report_wait_for_the_next(home, monkeypatch):
    monkeypatch.setattr(files, "MAX_EXCERPTS", 2)
    watcher = watch(home)
    await watcher.look()
    for name in "abc":
        (home / name).touch()
    assert len(await settled(watcher)) == 2 and await watcher.titles(seconds=10) == ["New file: c"]


async def test_limits_are_named(home, monkeypatch):
    with pytest.raises(WatchbillError, match=r"sre/in does not exist\. Create it"):
        await watch(home, folder="in").look()
    watcher = watch(home)
    await watcher.look()
    with (home / "big.log").open("wb") as big:
        big.truncate(26 * 2**20)
    assert "larger than 25 MB" in (await settled(watcher))[0].data
    (home / "second").touch()
    monkeypatch.setattr(files, "MAX_FILES", 1)
    with pytest.raises(WatchbillError, match="2 files match"):
        await watcher.look()
    monkeypatch.setattr("core.automation.sources.folders.MAX_ENTRIES", 1)
    with pytest.raises(WatchbillError, match="more than 1 entries"):
        await watcher.look()
