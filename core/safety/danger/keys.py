"""What the names of a tool and of its argument say that the argument holds."""

import re

COMMAND_KEYS = frozenset(
    {"command", "commands", "cmd", "cmds", "cmdline", "commandline", "argv", "entrypoint"}
)
PROGRAM_KEYS = COMMAND_KEYS | {"program", "executable", "binary", "subcommand"}
ARGUMENT_KEYS = frozenset({"args", "arguments", "argv", "flags", "options", "params", "parameters"})
PROGRAM_TOOLS = frozenset(
    {"git", "kubectl", "docker", "aws", "gcloud", "gsutil", "az", "rsync", "rclone", "rm"}
    | {"helm", "terraform", "tofu", "pulumi", "gh"}
)
"""A tool with one of these in its name may be given only the words that follow the program."""
_SHELL_TOOLS = frozenset({"bash", "sh", "zsh", "shell", "terminal", "ssh"})
_SHELL_TOOL_KEYS = frozenset({"script", "code", "input", "text", "line", "args", "keys", "chars"})
_SQL_TOOLS = frozenset(
    {"sql", "postgres", "postgresql", "pg", "psql", "mysql", "sqlite", "bigquery", "snowflake"}
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z]+(?![a-z])", name[:200])]


def noun_of(key: str) -> str:
    """What a key such as `preStopCommand` or `command_line` holds."""
    words = words_of(key)
    if len(words) > 1 and words[-1] in ("line", "string", "str", "text", "list"):
        words.pop()
    return words[-1] if words else ""


def argv_of(value: object) -> list[str] | None:
    if (
        isinstance(value, list | tuple)
        and value
        and all(isinstance(item, str | int | float) for item in value)
    ):
        return [str(item) for item in value]
    return None


def holds_command(tool: list[str], key: str) -> bool:
    noun = noun_of(key)
    return (
        noun in COMMAND_KEYS
        or (not {"bash", "shell"}.isdisjoint(words_of(key)) and noun in ("bash", "shell", "script"))
        or (noun in _SHELL_TOOL_KEYS and not _SHELL_TOOLS.isdisjoint(tool))
        or (noun in ("script", "args") and not {"exec", "command"}.isdisjoint(tool))
    )


def holds_sql(tool: list[str], key: str) -> bool:
    return "sql" in words_of(key) or (
        noun_of(key) in ("query", "statement", "statements", "command") and not _SQL_TOOLS.isdisjoint(tool)
    )
