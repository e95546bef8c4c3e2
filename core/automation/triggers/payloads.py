"""What a webhook's request means: a notification of Alertmanager's, an event of GitHub's, or anything else."""

import json
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, Literal
from urllib.parse import parse_qs

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError

from core.automation.triggers.alert_links import AlertFields, links_of
from core.automation.triggers.events import DATA_CHARACTERS, Firing
from core.base.errors import WatchbillError
from core.engine.tools.toolbox import is_named
from core.engine.trigger_sources import SourceEvent
from core.memory.timeline import stamp
from core.workspaces.sections.triggers import Webhook

_ALERTS_LISTED = 10
_GITHUB_SUBJECTS = ("pull_request", "issue", "discussion", "release", "workflow_run", "head_commit")
_GITHUB_PARTIES = ("user", "sender", "owner", "organization", "repo", "repository", "head_repository")


class _Alert(BaseModel):
    """Its other keys hold links: Prometheus's `generatorURL`, and Grafana's `dashboardURL` and more."""

    model_config = ConfigDict(extra="allow")

    status: Literal["firing", "resolved"]
    labels: dict[str, str]
    annotations: dict[str, str | None] | None = None
    starts_at: AwareDatetime = Field(alias="startsAt")
    ends_at: Any = Field(default=None, alias="endsAt")
    fingerprint: str = ""

    @property
    def identity(self) -> str:
        return self.fingerprint or json.dumps(self.labels, sort_keys=True)


class _Notification(BaseModel):
    group_key: str = Field(alias="groupKey", min_length=1)
    group_labels: dict[str, str] | None = Field(default=None, alias="groupLabels")
    common_labels: dict[str, str] | None = Field(default=None, alias="commonLabels")
    alerts: list[_Alert] = Field(min_length=1)


def read(trigger: str, webhook: Webhook, headers: Mapping[str, str], body: bytes) -> Firing | None:
    """Read a request as a firing, or None if it fires nothing. Raises `WatchbillError` if it cannot be read."""
    if kind := headers.get("X-GitHub-Event"):
        return _from_github(trigger, webhook, kind, headers.get("X-GitHub-Delivery"), body)
    payload = _parsed(body)
    if payload is None and headers.get("Content-Type", "").startswith("application/json"):
        raise WatchbillError(
            "That is not the JSON that its Content-Type says. Mend it, or send it as text/plain."
        )
    if isinstance(payload, dict) and {"groupKey", "alerts"} <= payload.keys():
        return _from_alertmanager(trigger, payload)
    data = body.decode("utf-8-sig", "replace") if payload is None else _compact(payload)
    return Firing(
        trigger, SourceEvent(headers.get("Idempotency-Key") or uuid.uuid4().hex, "A webhook's request", data)
    )


def _parsed(body: bytes | str) -> Any:
    with suppress(ValueError):
        return json.loads(body)
    return None


def _compact(payload: object) -> str:
    return json.dumps(payload, ensure_ascii=False, separators=(",", ":"))


def _from_alertmanager(trigger: str, payload: dict[str, Any]) -> Firing:
    """Read Alertmanager's notification.

    Its id is made of its alerts, which retries, reminders and a cluster's other members all repeat.

    Those that have ended count too, or a group that shrinks to what it once was would pass for a repeat.
    """
    try:
        notification = _Notification.model_validate(payload)
    except ValidationError as error:
        detail = error.errors()[0]
        place = ".".join(map(str, detail["loc"]))
        raise WatchbillError(
            f"Alertmanager would not send this. In {place[:100]}: {detail['msg']}."
        ) from None
    firing = [alert for alert in notification.alerts if alert.status == "firing"]
    shown, common = firing or notification.alerts, notification.common_labels or {}
    ended = [alert for alert in notification.alerts if alert.status == "resolved"]
    starts = sorted((each.identity, each.starts_at.timestamp(), each.status) for each in notification.alerts)
    names = ", ".join(dict.fromkeys(alert.labels.get("alertname", "An alert") for alert in shown))
    where = [f"{k}={v}" for k, v in (notification.group_labels or {}).items() if k != "alertname"]
    if len(shown) > 1:
        where.append(f"{len(shown)} alerts")
    lines = [_line(alert, common) for alert in shown[:_ALERTS_LISTED]]
    if len(shown) > _ALERTS_LISTED:
        lines.append(f"… and {len(shown) - _ALERTS_LISTED} more")
    if ended:
        lines.append(f"Resolved: {'; '.join(_line(alert, common) for alert in ended[:_ALERTS_LISTED])}")
    if severity := common.get("severity"):
        lines.append(f"Severity: {severity}")
    # The group first, so that cutting a long one loses only its last alerts.
    group = {key: value for key, value in payload.items() if key != "alerts"}
    data = _compact({**group, "alerts": payload["alerts"]})
    links = links_of([_fields(alert, common) for alert in shown])
    if len(data) > DATA_CHARACTERS:
        data = _compact({"links": links, **group, "alerts": payload["alerts"]})
    event = SourceEvent(
        _compact([notification.group_key, starts]),
        f"{names} ({', '.join(where)})" if where else names,
        data,
        notification.group_key,
        resolved=not firing,
    )
    return Firing(
        trigger,
        event,
        summary="\n".join(filter(None, lines)) if firing else "",
        members={alert.identity: alert.starts_at for alert in firing},
        ended={alert.identity: alert.starts_at for alert in ended},
        links=links,
        account="\n".join([*_accounts(firing, common), *_accounts(ended, common)]),
    )


def _own_labels(alert: _Alert, common: Mapping[str, str]) -> str:
    return " ".join(f"{name}={value}" for name, value in alert.labels.items() if name not in common)


def _fields(alert: _Alert, common: Mapping[str, str]) -> AlertFields:
    about = " ".join(_own_labels(alert, common).removeprefix("alertname=").split())
    # Other labels that hold an address name what is watched, such as the `instance` of a probe.
    labels = {name: value for name, value in alert.labels.items() if "runbook" in name or "dashboard" in name}
    return AlertFields(about, {**labels, **(alert.annotations or {}), **(alert.model_extra or {})})


def _accounts(alerts: Sequence[_Alert], common: Mapping[str, str]) -> Iterator[str]:
    """Say of each alert when it began and ended, by its sender's clock."""
    for alert in alerts[:_ALERTS_LISTED]:
        times = f"{alert.status}, began {stamp(alert.starts_at)}"
        if alert.status == "resolved":
            with suppress(TypeError, ValueError, OverflowError):
                times += f", ended {stamp(datetime.fromisoformat(alert.ends_at))}"
        yield f"{times}: {_line(alert, common)}"
    if len(alerts) > _ALERTS_LISTED:
        yield f"… and {len(alerts) - _ALERTS_LISTED} more {alerts[0].status}"


def _line(alert: _Alert, common: Mapping[str, str]) -> str:
    notes = alert.annotations or {}
    own = _own_labels(alert, common)
    return " ".join(f"{notes.get('summary') or notes.get('description') or ''} {own}".split())


def _from_github(
    trigger: str, webhook: Webhook, kind: str, delivery: str | None, body: bytes
) -> Firing | None:
    # GitHub's default content type is a form.
    is_form = body.startswith(b"payload=")
    payload = _parsed(parse_qs(body.decode(errors="replace")).get("payload", [""])[0] if is_form else body)
    if not isinstance(payload, dict) or not delivery:
        raise WatchbillError("GitHub would not send this: it needs a JSON object, and X-GitHub-Delivery.")
    name = f"{kind}.{payload['action']}" if "action" in payload else kind
    if kind == "ping" or (webhook.events is not None and not is_named(webhook.events, kind, name)):
        return None
    lean = _lean(payload)
    subject: dict[str, Any] = next(
        (lean[key] for key in _GITHUB_SUBJECTS if isinstance(lean.get(key), dict)), {}
    )
    about = next((subject[key] for key in ("title", "name", "message") if subject.get(key)), "")
    number = f"#{subject['number']}" if "number" in subject else ""
    title = f"GitHub {name}: {lean.get('repository', '')}{number} {about}"
    return Firing(trigger, SourceEvent(delivery, title, _compact(lean)))


def _lean(value: Any, key: str = "") -> Any:
    """Trim GitHub's payload. Most of a payload is links into the API, and whole profiles where a name would do."""
    if isinstance(value, list):
        return [_lean(item) for item in value]
    if not isinstance(value, dict):
        return value
    if key in _GITHUB_PARTIES and (name := value.get("full_name") or value.get("login")):
        return name
    return {
        name: _lean(item, name)
        for name, item in value.items()
        if item is not None and (name == "html_url" or not name.endswith(("_url", "_links", "node_id")))
    }
