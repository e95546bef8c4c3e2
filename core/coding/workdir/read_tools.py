"""The tools that read, list, search and post files."""

import asyncio
from itertools import islice

from core.base.git import git_settings
from core.coding.workdir.rules import in_git, matcher
from core.coding.workdir.tool import NUMBER, TEXT, WorkdirTool
from core.coding.workdir.workdirs import Workdir
from core.content import artifacts
from core.content.parsers import format_of
from core.engine.tools import Call, Outcome, ToolError

_LINES = 2000
_PAGE_CHARACTERS = 7000
_LISTED = 500
_MATCHES = 200
_MATCH_CHARACTERS = 300
_SEARCH_SECONDS = 30
_SENT_BYTES = 20_000_000


def as_text(path: str, content: bytes) -> str:
    if b"\0" in content:
        raise ToolError(f"{path} is binary or UTF-16, not UTF-8 text. Inspect or convert it with a command.")
    return content.decode("utf-8-sig", errors="replace")


async def read_file(workdir: Workdir, call: Call) -> Outcome | str:
    if format_of(call.arguments["path"], "", b"") == "image":
        return await _look_at(workdir, call.arguments["path"])

    def read() -> list[str]:
        path = workdir.folder.file(call.arguments["path"])
        # Whole, since a private key is not recognised from its middle.
        text = workdir.redactor.redact_lines(as_text(path, workdir.folder.read(path)))
        return text.removesuffix("\n").split("\n") if text else []

    lines, start = await asyncio.to_thread(read), int(call.arguments.get("start", 1))
    shown: list[str] = []
    size = 0
    for number, line in islice(
        enumerate(lines, 1), start - 1, start - 1 + int(call.arguments.get("lines", _LINES))
    ):
        if shown and size + len(line) > _PAGE_CHARACTERS:
            break
        shown.append(f"{number}\t{line.removesuffix(chr(13))}")
        size += len(shown[-1]) + 1
    if (following := start + len(shown)) <= len(lines):
        shown.append(f"[{len(lines):,} lines in all. Go on with start={following}.]")
    return "\n".join(shown) or f"The file has {len(lines):,} lines."


async def _look_at(workdir: Workdir, given: str) -> Outcome:
    content = await asyncio.to_thread(lambda: workdir.folder.read(workdir.folder.file(given), _SENT_BYTES))
    return Outcome(f"[The picture {given} is attached.]", images=(await workdir.parser.image(content),))


async def glob(workdir: Workdir, call: Call) -> str:
    def find() -> list[str]:
        pattern = call.arguments["pattern"].removeprefix(workdir.folder.inside).removeprefix("./")
        wanted = matcher([pattern if pattern.strip("./") else "*"])
        return list(
            islice((path for path, _ in workdir.folder.walk() if wanted.match_file(path)), _LISTED + 1)
        )

    return _listing(await asyncio.to_thread(find), _LISTED, "No file matches.")


async def search(workdir: Workdir, call: Call) -> str:
    arguments = call.arguments
    where = await asyncio.to_thread(workdir.folder.resolve, arguments.get("path", ""))
    argv = ["git", "grep", "--no-index", "--exclude-standard", "--no-color", "-InzP"]
    argv += ["-i"] if arguments.get("ignore_case") else []
    argv += ["-e", arguments["pattern"], "--", where or "."]
    env = git_settings({"core.fsmonitor": "false"})
    done = await workdir.sandbox.run(
        await workdir.job(argv, writable=False, env=env, needs=["git"]), _SEARCH_SECONDS
    )
    if done.stopped or done.code > 1:
        raise ToolError(done.stopped or done.output)

    def matches() -> list[str]:
        rows = (line.split("\0", 2) for line in done.output.split("\n") if line.count("\0") >= 2)
        usable = (row for row in rows if not in_git(row[0]) and workdir.folder.rules.allows(row[0]))
        found, files = [], {}
        for path, number, line in islice(usable, _MATCHES + 1):
            if path not in files:
                files = {path: _redacted_lines(workdir, path)}
            line = "".join(files[path][int(number) - 1 : int(number)]) if files[path] else line
            found.append(f"{path}:{number}: {workdir.redactor.redact(line).strip()[:_MATCH_CHARACTERS]}")
        return found

    return _listing(await asyncio.to_thread(matches), _MATCHES, "Nothing matches.")


def _redacted_lines(workdir: Workdir, path: str) -> list[str]:
    """Read a file's lines redacted as a whole, since those of a private key say nothing of what they are."""
    try:
        text = workdir.folder.read(path).decode(errors="replace")
    except ToolError:
        return []
    return workdir.redactor.redact_lines(text).split("\n") if "PRIVATE KEY" in text else []


def _listing(lines: list[str], most: int, nothing: str) -> str:
    more = [f"[Only the first {most} are shown. Narrow the pattern.]"] if len(lines) > most else []
    return "\n".join([*lines[:most], *more]) or nothing


async def post_file(workdir: Workdir, call: Call) -> str:
    def read() -> tuple[str, bytes]:
        path = workdir.folder.file(call.arguments["path"])
        content = workdir.folder.read(path, _SENT_BYTES)
        if found := next(workdir.redactor.find(content.decode(errors="replace")), None):
            raise ToolError(
                f"{path} was not posted, as it holds a secret ({found[2]}). Post a copy without it."
            )
        return path, content

    path, content = await asyncio.to_thread(read)
    source = call.arguments.get("source") or path
    artifact_id = await artifacts.send(call, path, content, source, workdir.redactor)
    return f"Posted {path}, and kept it as artifact {artifact_id}."


OFFERS = (
    WorkdirTool(
        "read_file",
        "files",
        "read",
        "Read a text file, with line numbers, or look at a picture.",
        read_file,
        {"path": TEXT},
        {"start": NUMBER, "lines": NUMBER},
    ),
    WorkdirTool(
        "glob",
        "files",
        "read",
        "List the files that match a pattern as in .gitignore, such as *.py or app/src/.",
        glob,
        {"pattern": TEXT},
        {},
    ),
    WorkdirTool(
        "search",
        "files",
        "read",
        "Find lines by a Perl regular expression. `path` is a file, folder or glob. Skips what git ignores.",
        search,
        {"pattern": TEXT},
        {"path": TEXT, "ignore_case": {"type": "boolean"}},
    ),
    WorkdirTool(
        "post_file",
        "files",
        "read",
        "Post a file of the thread's folder, such as a chart or a patch. `source` says what it was made from.",
        post_file,
        {"path": TEXT},
        {"source": TEXT},
    ),
)
