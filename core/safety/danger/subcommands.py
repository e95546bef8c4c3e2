"""Which words of a command line say what the program is to do."""

_KUBECTL = "-n --namespace --context --kubeconfig --cluster --user -s --server -o --output -l --selector -f"
_VALUED = {
    "git": "-C -c --git-dir --work-tree --namespace --config-env --attr-source",
    "kubectl": _KUBECTL,
    "oc": _KUBECTL,
    "helm": "-n --namespace --kube-context --kubeconfig",
    "docker": "-H --host --context -c -f --file -p --project-name",
    "docker-compose": "-f --file -p --project-name",
    "aws": "--profile --region --output --endpoint-url --query",
    "gcloud": "--project --account --region --zone --format",
    "az": "--subscription -o --output -g --resource-group -n --name",
    "gh": "-R --repo",
    "pulumi": "-s --stack -C --cwd",
    "redis-cli": "-h -p -n -a -u",
    "valkey-cli": "-h -p -n -a -u",
}
_ONE_WORD = {
    "git": "remote stash submodule worktree tag branch config notes reflog",
    "kubectl": "rollout config set create delete auth certificate top",
    "oc": "rollout config set create delete auth adm policy",
    "helm": "repo plugin dependency get show registry",
    "docker": "container image volume network system compose stack service swarm node secret context builder",
    "terraform": "state workspace providers",
    "tofu": "state workspace providers",
    "redis-cli": "config client cluster acl script function",
    "valkey-cli": "config client cluster acl script function",
    **dict.fromkeys(("systemctl", "docker-compose", "apt", "apt-get", "pip", "cargo"), ""),
}
"""The programs whose subcommand is one word, each with the subcommands that take a second."""
_TWO_WORDS = frozenset({"aws", "gh"})
_PLAIN = (
    "ls cat head tail wc grep egrep fgrep echo printf pwd whoami id date uname uptime df du free ps stat file "
    "which cut tr diff cmp jq cd mkdir touch cp mv rm ping dig nslookup host basename dirname sleep true pytest"
)
_MOST_WORDS = 4


def operands(program: str, words: list[str]) -> list[str]:
    """The words that are neither an option nor known to be the value of one."""
    valued = _VALUED.get(program, "").split()
    return [
        word
        for before, word in zip(["", *words], words, strict=False)
        if not word.startswith("-") and before not in valued
    ]


def subcommand(program: str, words: list[str]) -> list[str] | None:
    """The words that choose what a program does, or None if they cannot be told from the rest.

    Of a program that is not known, all operands count, since any of them may be a subcommand.
    """
    if program in _PLAIN.split():
        return []
    rest = operands(program, words)
    if program in _TWO_WORDS:
        length = 2
    elif program in _ONE_WORD:
        length = 2 if rest and rest[0].lower() in _ONE_WORD[program].split() else 1
    else:
        return rest if len(rest) <= _MOST_WORDS else None
    # An option that we do not know may have taken the next word as its value.
    valued = _VALUED.get(program, "").split()
    ahead = words[: words.index(rest[:length][-1])] if rest else words
    if any(word.startswith("-") and "=" not in word and word not in valued for word in ahead):
        return None
    return rest[:length]
