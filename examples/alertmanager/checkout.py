"""A small shop's checkout, just after a bad release. Usage: checkout.py [PORT [ALERTMANAGER_URL]].

It takes orders, tells Alertmanager when too many fail, as Prometheus would, and offers its tools over MCP.
"""

import random
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

import httpx
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

RELEASES = {
    "v41": {"change": "Round totals to cents", "currencies": ["EUR", "GBP", "USD"]},
    "v42": {"change": "Read currencies from the price list", "currencies": ["EUR", "USD"]},
}
READ_ONLY = ToolAnnotations(read_only_hint=True)

server = MCPServer("checkout", log_level="WARNING")
deployed = ["v41", "v42"]
latest_orders: deque[str] = deque(maxlen=30)


@server.tool(annotations=READ_ONLY)
def logs() -> str:
    """The log lines of the latest orders."""
    return "\n".join(latest_orders.copy())


@server.tool(annotations=READ_ONLY)
def releases() -> str:
    """What was deployed, oldest first. The last is live."""
    return "\n".join(f"{name}: {RELEASES[name]['change']}" for name in deployed)


@server.tool()
def roll_back(release: str) -> str:
    """Make an earlier release live again."""
    if release not in RELEASES:
        raise ValueError(f"There is no release {release}.")
    deployed.append(release)
    return f"{release} is live."


def take_order() -> None:
    release, currency = deployed[-1], random.choice(["EUR", "GBP", "USD"])
    is_known = currency in RELEASES[release]["currencies"]
    latest_orders.append(f"{release} {'200 paid in' if is_known else '500 unknown currency'} {currency}")


def keep_trading(alertmanager: str) -> None:
    began = None
    while True:
        for _ in range(30):
            take_order()
        now = datetime.now(UTC).isoformat()
        failed = sum(" 500 " in line for line in latest_orders)
        began = began or (now if failed else None)
        if began:
            alert = {
                "labels": {"alertname": "HighErrorRate", "service": "checkout", "severity": "critical"},
                "annotations": {"summary": f"{failed} of the last 30 orders failed."},
                "startsAt": began,
            } | ({} if failed else {"endsAt": now})
            # Alertmanager may not be up yet.
            with suppress(httpx.TransportError):
                httpx.post(f"{alertmanager}/api/v2/alerts", json=[alert], trust_env=False).raise_for_status()
                began = began if failed else None
        time.sleep(1)


def main(port: str = "8900", alertmanager: str = "http://127.0.0.1:9093") -> None:
    threading.Thread(target=keep_trading, args=[alertmanager], daemon=True).start()
    server.run("streamable-http", port=int(port))


if __name__ == "__main__":
    main(*sys.argv[1:])
