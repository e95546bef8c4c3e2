"""The common commands that destroy infrastructure or data. No such list is complete, so grants do not rest on it."""

import re

from core.safety.danger.subcommands import operands

INFRASTRUCTURE = "destroying infrastructure"
DATA = "destroying data"
WORK = "discarding work in git"

# By program: a reason, and how the line begins once its options are taken out. The options follow a tab.
_TERRAFORM = r"(run-all |run )?(destroy|state rm|workspace delete|apply.*\t.*-destroy)\b"
_KUBECTL = r"delete (?!(pods?|po)[ /])|delete.*\t.*(--all|-A|-f|-k|-l|--selector|--filename)\b"
_DOCKER = r"(system|volume) prune|volume (rm|remove)|stack (rm|remove)|(compose )?down.*\t.*(-v|--volumes)\b"
_ANY_DELETION = r"(\S+ )*?([\w-]+:)?(delete|destroy|purge|terminate)\b"
_PATTERNS: dict[str, tuple[str, str]] = {
    **dict.fromkeys(("terraform", "tofu", "terragrunt"), (INFRASTRUCTURE, _TERRAFORM)),
    **dict.fromkeys(("kubectl", "oc"), (INFRASTRUCTURE, _KUBECTL)),
    **dict.fromkeys(("docker", "podman", "nerdctl", "docker-compose"), (DATA, _DOCKER)),
    **dict.fromkeys(
        ("gcloud", "az", "doctl", "hcloud", "eksctl", "kops", "fly", "flyctl", "heroku", "argocd"),
        (INFRASTRUCTURE, _ANY_DELETION),
    ),
    **dict.fromkeys(("cdk", "cdktf", "helmfile", "vagrant", "sam"), (INFRASTRUCTURE, r"(destroy|delete)\b")),
    **dict.fromkeys(("redis-cli", "valkey-cli", "keydb-cli"), (DATA, r"(?i)(\S+ )*?flush(all|db)\b")),
    **dict.fromkeys(("rails", "rake"), (DATA, r"db:(drop|reset|purge|schema:load)\b")),
    **dict.fromkeys(("zfs", "zpool"), (DATA, r"destroy\b")),
    **dict.fromkeys(("mkfs", "wipefs", "shred", "blkdiscard", "lvremove", "vgremove"), (DATA, r".*[/\t]\S")),
    **dict.fromkeys(("kafka-topics", "kafka-topics.sh"), (DATA, r".*\t.*--delete\b")),
    "helm": (INFRASTRUCTURE, r"(uninstall|delete|del|un)\b"),
    "pulumi": (INFRASTRUCTURE, r"(destroy|down|stack rm)\b"),
    "aws": (INFRASTRUCTURE, r"\S+ (delete|terminate|purge|batch-delete|schedule-key-deletion)\b"),
    "gh": (DATA, r"(repo|release) delete\b"),
    "bq": (DATA, r"rm\b"),
    "etcdctl": (DATA, r"del.*\t.*--(prefix|from-key)\b"),
    "prisma": (DATA, r"migrate reset\b"),
    "dd": (DATA, r".*\bof=/dev/(?!null|stdout|stderr)"),
    "crontab": (DATA, r".*\t.*-r\b"),
    "rm": (DATA, r"(\S+ )*?(\S*/)?\.?\*(\.\*)?[ \t]"),
    "git": (
        WORK,
        r"reset.*\t.*--hard|(checkout|restore) (\S+ )?\.\t(?!--staged$)|stash clear|branch.*\t.*-D\b"
        r"|push (\S+ )+:\S|push.*\t.*(--delete|-d)\b",
    ),
}
PROGRAMS = frozenset(_PATTERNS)
_QUERIES = (
    r"\bdropDatabase\(|\bdb\.\w+\.drop\(|\.(deleteMany|remove)\(\s*+\{\s*+\}\s*+\)"
    r"|(?i:^\s*+flush(all|db)(\s++a?sync)?\s*+$|\.flush(all|db)\()"
)


def by_command(program: str, words: list[str]) -> list[str]:
    """Why a command destroys something, if it is known to."""
    reason, pattern = _PATTERNS.get("mkfs" if program.startswith("mkfs.") else program, ("", ""))
    if not reason:
        return []
    line = f"{' '.join(operands(program, words))}\t{' '.join(word for word in words if word.startswith('-'))}"
    return [reason] if re.match(pattern, line) else []


def by_query(text: str) -> list[str]:
    """The same for what is sent to MongoDB or Redis."""
    return [DATA] if re.search(_QUERIES, text) else []
