"""Puts a server's address into a reply, where it must hide nothing."""

from urllib.parse import quote


def link(label: str, url: str) -> str:
    """A link with our label, followed by its whole URL, so that people see where it leads before they go."""
    target = quote(url, safe="%/:?#@!$&+,;=")
    return f"[{label}]({target}): `{target}`"
