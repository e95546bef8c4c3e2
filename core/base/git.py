"""Settings for running git on a repository that nobody vouches for."""

from collections.abc import Mapping

NO_PROGRAMS = {"core.hooksPath": "/dev/null", "core.fsmonitor": "false", "core.quotePath": "false"}


def git_settings(settings: Mapping[str, str]) -> dict[str, str]:
    """Variables that outrank a repository's own configuration."""
    env = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": "true", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def credentials(url: str, token: str | None) -> dict[str, str]:
    """Git settings that offer the token's variable to this one address, and store nothing."""
    helper = (
        f'!f() {{ t="${token}"; case "$t" in *:*) ;; *) t="x-access-token:$t";; esac; '
        """printf 'username=%s\\npassword=%s\\n' "${t%%:*}" "${t#*:}"; }; f"""
    )
    remote = token and url.startswith("http")
    return {"credential.helper": "", f"credential.{url}.helper": helper} if remote else {}
