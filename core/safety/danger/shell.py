"""Follows a command through shells, wrappers and interpreters to what it finally runs."""

import re
from contextlib import suppress

from core.safety.danger import code, destroyers, programs, statements
from core.safety.danger.findings import HOLE, RECURSIVE_DELETE, SUDO, Findings
from core.safety.danger.syntax import Stdin, parse, reads_as_prose
from core.safety.danger.wrappers import CONTAINERS, IN_CONTAINER, WRAPPERS, Wrapper, starts

_SHELLS = frozenset({"sh", "bash", "zsh", "dash", "ash", "ksh", "mksh", "fish", "csh", "tcsh"})
_WINDOWS_SHELLS = frozenset({"cmd", "powershell", "pwsh"})
_ELEVATORS = frozenset({"sudo", "sudoedit", "doas", "su", "pkexec", "run0", "runuser"})
_INTERPRETERS = r"python[\d.]*|node|deno|bun|ruby|perl|php|mongosh|mongo|[gm]?awk"
_SQL_CLIENTS = (
    r"psql|pgcli|mysql|mariadb|mysqladmin|sqlite3?|duckdb|clickhouse(-client)?|sqlcmd|cqlsh|snowsql|bq|trino"
    r"|cockroach"
)
# Their arguments are data, whatever they look like.
_INERT = r"echo|printf|[efz]?grep|rg|ag|man|which|type|help|tldr|cat|ls|sed|test|logger|:"
_WATCHED = programs.DIRECT | destroyers.PROGRAMS | _ELEVATORS | {"find", "fd"}
_ABOUT_SUDO = (
    r"access|rights|privileges?|permissions?|password|users?|group|rules?|logs?|events?|usage|commands?|sessions?"
    r"|fail\w*|errors?|attempts?|auth\w*|denied|config\w*|prompts?|requires?|needs?|stopped|works?|hangs?|AND|OR|NOT"
)
_NO_INPUT = Stdin()


def _may_matter(text: str) -> bool:
    """Whether a text names anything dangerous. Those that do not are spared the parser."""
    plain = re.sub(r"\\\n|['\"\\]", "", text).lower()
    return (
        "$'" in text
        or bool(re.search("drop|truncate|delete|update", plain) and re.search(_SQL_CLIENTS, plain))
        or code.deletes_tree(text)
        or not _WATCHED.isdisjoint(re.findall(r"[\w-]+", plain) + re.findall(r"\w+", plain))
    )


def runs_other_commands(program: str, words: list[str]) -> bool:
    """Whether what a command does is decided by a command, code or a query among its arguments."""
    name = program.rpartition("/")[2].lower()
    if name in CONTAINERS:
        return not {"exec", "run", "debug", "rsh"}.isdisjoint(words)
    if name == "git":
        return "-c" in programs.git_command(words)[0] or not {"foreach", "bisect", "-x"}.isdisjoint(words)
    if name in ("find", "fd"):
        return any(re.match(r"--?(exec|ok|delete|fprint|fls)|-[xX]$", word) for word in words)
    hands_on = {
        *WRAPPERS,
        *_SHELLS,
        *_WINDOWS_SHELLS,
        *_ELEVATORS,
        "eval",
        "source",
        ".",
        "sed",
        "curl",
        "wget",
    }
    return name in hands_on or bool(re.fullmatch(f"{_INTERPRETERS}|{_SQL_CLIENTS}", name))


class Shell:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings

    def script(self, text: str, stdin: Stdin = _NO_INPUT) -> None:
        if not self._findings.is_command and not _may_matter(text):
            return
        script = parse(text, self._findings)
        for command in script.commands:
            self.command(command.words, stdin if command.stdin == _NO_INPUT else command.stdin)
        if script.broken:
            self._findings.unclear("it is not valid shell")
            # A shell runs the lines before the mistake, which the parser's recovery may swallow.
            if "\n" in text:
                with self._findings.reading(is_command=False):
                    for line in text.split("\n"):
                        self.script(line)

    def command(self, words: list[str], stdin: Stdin = _NO_INPUT) -> None:
        if not words:
            return
        with self._findings.deeper():
            if HOLE in words[0] or (re.search(r"[*?]|\[.", words[0]) and words[0] != "[["):
                self._findings.unclear("the program's name comes from a variable or a pattern")
            self._program(re.split(r"[/\\]", words[0])[-1].lower().removesuffix(".exe"), words[1:], stdin)

    def code(self, text: str) -> None:
        if code.deletes_tree(text) and not re.fullmatch(rf"({_INERT}) [^;|&\n]*", text):
            self._findings.add(RECURSIVE_DELETE)
        with self._findings.reading(is_command=False), self._findings.deeper():
            for strings in code.handed_over(text):
                self.command(strings)
                self.script(strings[0])
                self._findings.add(*statements.destructive(strings[0], is_sql=False))

    def _program(self, program: str, words: list[str], stdin: Stdin) -> None:
        if program in _ELEVATORS and (self._findings.is_command or _elevates(program, words)):
            self._findings.add(SUDO)
        self._findings.add(*destroyers.by_command(program, words))
        if program in ("su", "runuser", "flock", "script", "env"):
            self._option_scripts(program, words)
        if program in WRAPPERS:
            self._wrapped(program, WRAPPERS[program], words, stdin)
        elif program in CONTAINERS:
            self._in_container(program, words, stdin)
        elif program in _SHELLS or program in ("source", "."):
            self._shell(words, stdin)
        elif program in _WINDOWS_SHELLS:
            self._windows(words)
        elif program in ("eval", "trap"):
            self._inline(" ".join(words[words[:1] == ["--"] :]), stdin)
        elif program == "alias":
            for word in words:
                self._inline(word.partition("=")[2], stdin)
        elif program in ("find", "fd"):
            self._find(words)
        elif program in programs.DIRECT:
            programs.check(program, words, self._findings)
            self._handed_on(program, words)
        elif re.fullmatch(_SQL_CLIENTS, program):
            self._sql_client(words, stdin)
        elif re.fullmatch(_INTERPRETERS, program):
            for text in (*words, stdin.text):
                self.code(text)
            if stdin.piped and words in ([], ["-"]):
                self._findings.unclear("it pipes into an interpreter")
        elif not re.fullmatch(_INERT, program):
            launches = not {"run", "exec", "--"}.isdisjoint(words) and not reads_as_prose([program, *words])
            if self._findings.is_command or launches:
                self._unknown(words, stdin)

    def _inline(self, text: str, stdin: Stdin) -> None:
        if HOLE in text:
            self._findings.unclear("it runs text that comes from a variable or from input")
        self.script(text, stdin)

    def _shell(self, words: list[str], stdin: Stdin) -> None:
        start = next(
            starts(Wrapper("oO"), [re.sub(r"^\+", "-", word).replace("=", "") for word in words]), None
        )
        options = words[:start]
        if inline := [
            at for at, word in enumerate(words) if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", word)
        ]:
            after = [word.replace("=", "") for word in words[inline[0] :]]
            if (at := next(starts(Wrapper("oO"), after), None)) is not None:
                self._inline(words[inline[0] + at], stdin)
                return
        if start is None or "-s" in options or re.match(r"/dev/(stdin|fd/)|/proc/self/", words[start]):
            if stdin.piped:
                self._findings.unclear("it pipes into a shell")
            self._inline(stdin.text, _NO_INPUT)
        elif HOLE in words[start].rpartition("/")[2]:
            self._findings.unclear("the script comes from a variable or from another command")

    def _windows(self, words: list[str]) -> None:
        for at, word in enumerate(words):
            if word.lower() in ("/c", "/k", "-c", "-command"):
                self._inline(" ".join(words[at + 1 :]).replace("\\", "/"), _NO_INPUT)
            elif word.lower() in ("-e", "-ec") or word.lower().startswith("-enc"):
                self._findings.unclear("it is encoded")

    def _option_scripts(self, program: str, words: list[str]) -> None:
        option = r"(?:-[iv]*S|--split-string=?)(.*)" if program == "env" else r"(?:-[a-z]*c$|--command=?)(.*)"
        for at, word in enumerate(words):
            if match := re.fullmatch(option, word, re.DOTALL):
                self._inline(" ".join([match[1], *words[at + 1 :]]), _NO_INPUT)
                return

    def _wrapped(self, program: str, wrapper: Wrapper, words: list[str], stdin: Stdin) -> None:
        if program == "command" and words[:1] in (["-v"], ["-V"]):
            return
        found = list(starts(wrapper, words))
        for start in found:
            inner = words[start:]
            if program == "xargs":
                marker = re.search(r"(?:^| )(?:-[0rt]*[IJ] ?|--replace=)(\S+)", " ".join(words[:start]))
                inner = [word.replace(marker[1] if marker else "{}", HOLE) for word in inner]
                self.command(inner if marker else [*inner, HOLE])
            elif wrapper.joins:
                self._inline(" ".join(inner), stdin)
            else:
                self.command(inner, stdin)
        if not found and program in ("ssh", "chroot", "nsenter", "parallel", "sudo"):
            self._shell([], stdin)

    def _in_container(self, program: str, words: list[str], stdin: Stdin) -> None:
        verb = next((at for at, word in enumerate(words) if word in ("exec", "run", "debug", "rsh")), None)
        if verb is None:
            return
        words = words[verb + 1 :]
        if program in ("kubectl", "oc") and "--" in words:
            self.command(words[words.index("--") + 1 :], stdin)
            return
        self._wrapped(program, IN_CONTAINER, words, stdin)
        for at, word in enumerate(words):
            if word.startswith("--entrypoint"):
                entry, *rest = (
                    [word.partition("=")[2], *words[at + 1 :]] if "=" in word else words[at + 1 :] or [""]
                )
                for image in starts(Wrapper(IN_CONTAINER.valued), rest):
                    self.command([entry, *rest[image + 1 :]], stdin)

    def _find(self, words: list[str]) -> None:
        if "-delete" in words:
            self._findings.add(RECURSIVE_DELETE)
        for at, word in enumerate(words):
            if word in ("-exec", "-execdir", "-ok", "-okdir", "--exec", "--exec-batch", "-x", "-X"):
                inner = words[at + 1 :]
                for end in ";+":
                    with suppress(ValueError):
                        inner = inner[: inner.index(end)]
                # It visits a whole tree, so even a plain rm is recursive.
                if inner and inner[0].rpartition("/")[2] in ("rm", "unlink", "shred"):
                    self._findings.add(RECURSIVE_DELETE)
                else:
                    self.command([part.replace("{}", f"./{HOLE}") for part in inner])

    def _handed_on(self, program: str, words: list[str]) -> None:
        if program == "git":
            rest = programs.git_command(words)[1]
            if rest[:1] == ["submodule"] and "foreach" in rest:
                self._wrapped(program, Wrapper(joins=True), rest[rest.index("foreach") + 1 :], _NO_INPUT)
            elif rest[:2] == ["bisect", "run"]:
                self.command(rest[2:])
            elif rest[:1] == ["rebase"]:
                self._unknown(rest, _NO_INPUT)
        elif program in programs.STORAGE:
            self._unknown(words, _NO_INPUT)

    def _sql_client(self, words: list[str], stdin: Stdin) -> None:
        for before, word in zip(["", *words], words, strict=False):
            text = re.sub(r"^(--[\w-]+=|-[A-Za-z]*?[ceqQ])", "", word)
            self._findings.add(*statements.destructive(text, is_sql=text.lower() == "drop" or " " in text))
            is_statement = text != word or re.fullmatch(r"-\w*[ceqQ]|--(command|execute|query)", before)
            if (
                is_statement
                and text.lstrip().startswith(HOLE)
                and not re.match(r"--(?!command|exec|query)", word)
            ):
                self._findings.unclear("its SQL comes from a variable")
        self._findings.add(*statements.destructive(stdin.text, is_sql=True))

    def _unknown(self, words: list[str], stdin: Stdin) -> None:
        """Search the arguments of an unknown program.

        Any program may be a wrapper, so an unmistakable command among its arguments counts.
        """
        for at, word in enumerate(words):
            name = word.rpartition("/")[2]
            before = words[at - 1] if at else ""
            if name in ("rsync", "find", *destroyers.PROGRAMS, *_SHELLS) or re.fullmatch(
                f"{_SQL_CLIENTS}|{_INTERPRETERS}", name
            ):
                with self._findings.reading(is_command=False):
                    self.command(words[at:], stdin)
            elif name == "sudo" and before in ("--", "run", "exec"):
                self.command(words[at:], stdin)
            elif before in ("-c", "-x", "--command", "--exec") or word.startswith("--command="):
                with self._findings.reading(is_command=False):
                    self.script(word.removeprefix("--command="))


def _elevates(program: str, words: list[str]) -> bool:
    """Whether text that opens with the program's name is a command, and not about it."""
    if program == "su":
        return any(word == "root" or word.startswith("-") for word in words[:2])
    return bool(words) and not reads_as_prose(words[:1]) and not re.fullmatch(_ABOUT_SUDO, words[0])
