"""Makes a failure's or a mistake's text fit to show. It may quote an address or a value from a file."""

import re

from core.workspaces.secrets import Redactor

_ADDRESS = re.compile(r"""(?i)\b([a-z][a-z0-9+.-]{1,15}://)(?:[^\s/]*@)?([^\s/?#'"`)]*)([^\s'"`)]*)""")
# YAML takes an unquoted password that begins with `!` for a tag.
_TAG = re.compile(r"""(['"])!.*?\1(?= is read as a YAML tag)""")


def without_secrets(redactor: Redactor, text: str) -> str:
    """Redact a text, and cut each address down to its host: a token may stand anywhere else in it."""
    text = _ADDRESS.sub(lambda found: found[1] + found[2] + "/…" * bool(found[3].strip("/.,:")), text)
    return redactor.redact(_TAG.sub("a value that begins with '!'", text))
