"""The source `files`: a file was created or changed, and has stopped changing."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator

from core.automation.sources.fields import Several, SourceSettings
from core.automation.sources.folders import Inside, ListedFile, WatchedFolders
from core.automation.sources.text import MAX_EXCERPTS, digest, line, read, sheet
from core.base.errors import WatchbillError
from core.content.parsers import MAX_BYTES
from core.engine.trigger_sources import Poll, PollResult, SourceEvent
from core.workspaces.fields import Text
from core.workspaces.problems import quote

MAX_FILES = 5000
SETTLE = timedelta(seconds=10)

_UNFINISHED = ("!*.tmp", "!*.part", "!*.partial", "!*.filepart", "!*.crdownload", "!~$*", "!*~")


def _folded(text: str) -> str:
    return line(text, len(text)).lower()


def _pattern(text: str) -> str:
    if "\\" in text or "{" in text or text.startswith("#") or not text.strip("!/"):
        raise ValueError(f'{quote(text)} is not a pattern: list each alone, like ["*.csv", "daily/*.pdf"]')
    return text.removeprefix(".") if text.startswith("./") else text


class FilesSettings(SourceSettings):
    folder: Inside = ""
    """Within the workspace's watched folder. Left out, all of it."""
    patterns: Several[Annotated[Text, AfterValidator(_pattern)]] = ()
    """The files that count, written as in .gitignore, in any case. Left out, all do."""


@dataclass(frozen=True)
class Files:
    folders: WatchedFolders

    async def look(self, look: Poll[FilesSettings]) -> PollResult:
        """Report the files that are new or changed.

        The state has digests of names, sizes and times: what every replica that shares the volume sees alike.
        """
        files = await asyncio.to_thread(self._matching, look)
        if look.state is None:
            return PollResult(
                state={"known": {key: _version(file) for key, file in files.items()}, "moving": {}}
            )
        known: dict[str, str] = look.state["known"]
        moving: dict[str, list[object]] = {}
        settled: dict[str, ListedFile] = {}
        for key, file in files.items():
            if (version := _version(file)) == known.get(key):
                continue
            # By our clock, not the file's: a copy keeps its old time, and a file server's clock may be wrong.
            last, since = look.state["moving"].get(key, (None, 0))
            is_still = last == version and look.now.timestamp() - since >= SETTLE.total_seconds()
            if is_still and len(settled) < MAX_EXCERPTS:
                settled[key] = file
            else:
                moving[key] = [version, since if last == version else look.now.timestamp()]
        events = [
            await self._event(look, file, "Changed" if key in known else "New")
            for key, file in settled.items()
        ]
        # Files that are gone are remembered too, or a volume that was away for a moment would come back as new.
        gone = [key for key in known if key not in files][: MAX_FILES - len(files)]
        kept = {key: known[key] for key in (*files, *gone) if key in known}
        kept |= {key: _version(file) for key, file in settled.items()}
        again_at = look.now if len(settled) == MAX_EXCERPTS else look.now + SETTLE
        return PollResult(events, {"known": kept, "moving": moving}, again_at if moving else None)

    def _matching(self, look: Poll[FilesSettings]) -> dict[str, ListedFile]:
        from pathspec import PathSpec

        patterns = [_folded(pattern) for pattern in look.settings.patterns]
        everything = ["*"] * all(pattern.startswith("!") for pattern in patterns)
        wanted = PathSpec.from_lines("gitignore", [*everything, *patterns, *_UNFINISHED])
        listed = self.folders.list(look.workspace.name, look.settings.folder)
        files = [file for file in listed if wanted.match_file(_folded(file.path))]
        if len(files) > MAX_FILES:
            raise WatchbillError(
                f"{len(files):,} files match, and the limit is {MAX_FILES:,}. "
                "Narrow `folder` or `patterns`, or move old files away."
            )
        return {digest(file.path): file for file in sorted(files, key=lambda f: (f.modified_ns, f.path))}

    async def _event(self, look: Poll[FilesSettings], file: ListedFile, change: str) -> SourceEvent:
        path = f"{look.settings.folder}/{file.path}".lstrip("/")
        try:
            content = await asyncio.to_thread(self.folders.read, look.workspace.name, path, MAX_BYTES)
            text = await read(path, "", content)
        except WatchbillError as error:
            text = f"[Not read. {error}]"
        fields = {"File": path, "Size": f"{file.size:,} bytes"}
        return SourceEvent(digest(path, _version(file)), line(f"{change} file: {path}"), sheet(fields, text))


def _version(file: ListedFile) -> str:
    return digest(file.size, file.modified_ns)
