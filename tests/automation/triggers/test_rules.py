"""Times, payloads and settings, as plain functions."""

import hmac
import json
from datetime import UTC, datetime
from itertools import islice
from urllib.parse import urlencode

import pytest
from pydantic import ValidationError

from core.automation.triggers import payloads
from core.automation.triggers.events import fit
from core.automation.triggers.times import next_time, times_after
from core.automation.triggers.webhooks import is_authentic
from core.base.errors import WatchbillError
from core.engine.agents.opening import clock
from core.workspaces.secrets import Redactor
from core.workspaces.sections.triggers import Trigger, Webhook, matcher
from tests.automation.triggers.support import CHANNEL, TOKEN, alert, notification

GITHUB = {"X-GitHub-Event": "pull_request", "X-GitHub-Delivery": "72d3162e"}
PULL = {
    "action": "opened",
    "pull_request": {
        "number": 7,
        "title": "Fix it",
        "diff_url": "https://api",
        "user": {"login": "ann", "id": 1},
    },
    "repository": {"full_name": "shop/checkout", "forks": 3},
}


def trigger(**keys):
    return Trigger.model_validate({"channel": CHANNEL, "prompt": "Go.", "time_zone": "Europe/Berlin"} | keys)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def read(payload, headers=(), events=None):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return payloads.read("hook", Webhook(secret="TOKEN", events=events), dict(headers), body)


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 9 * * *", "2026-03-27 12:00", ["03-28 08:00", "03-29 07:00"]),
        ("30 2 * * *", "2026-03-28 12:00", ["03-29 01:00", "03-30 00:30"]),
        ("0,30 2 * * *", "2026-03-29 01:00:01", ["03-30 00:00", "03-30 00:30"]),
        ("30 2 * * *", "2026-10-24 12:00", ["10-25 00:30", "10-26 01:30"]),
        ("30 2 * * *", "2026-10-25 01:10", ["10-26 01:30", "10-27 01:30"]),
        ("30 * * * *", "2026-10-25 00:00", ["10-25 00:30", "10-25 01:30", "10-25 02:30"]),
    ],
    ids=["local", "skipped", "skipped, fired", "doubled", "in the second pass", "hourly"],
)
def test_times_follow_daylight_saving(cron, after, expected):
    times = islice(times_after(trigger(cron=cron), utc(after)), len(expected))
    assert [f"{time:%m-%d %H:%M}" for time in times] == expected


def test_the_model_is_shown_the_day_that_it_is_for_the_requester():
    assert "Saturday 2026-12-26 00:30 in Europe/Berlin" in clock(utc("2026-12-25 23:30"), "Europe/Berlin")
    assert clock(utc("2026-12-25 23:30"), "Nowhere/Land") == "[Friday 2026-12-25 23:30 UTC]"


def test_one_time_comes_once_on_its_zones_clock_unless_it_has_an_offset():
    before = utc("2026-01-01")
    assert list(times_after(trigger(at="2026-10-25 02:30"), before)) == [utc("2026-10-25 00:30")]
    assert next_time(trigger(at="2026-07-01T09:00Z"), before) == utc("2026-07-01 09:00")
    assert next_time(trigger(at="2025-07-01 09:00"), before) is None


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({}, "no source"),
        ({"cron": "0 9 * * *", "mail": {}}, "'cron' and 'mail'"),
        ({"cron": "0 9 * * *", "timezone": "UTC"}, r"timezone\s.*write it as time_zone"),
        ({"mail": {}, "input": {"a": "b"}}, "write it as inputs"),
        ({"message": "x", "enabled": False}, r"enabled\s.*not a key of a trigger"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "0 25 * * *"}, "bad hour"),
        ({"cron": "0 9 * * *", "time_zone": None}, "no zone"),
        ({"cron": "0 9 * * *", "time_zone": "new york"}, "America/New_York"),
        ({"cron": "0 9 * * *", "time_zone": "EST"}, "not a time zone"),
        ({"cron": "0 9 * * *", "time_zone": "../../etc"}, "not a time zone"),
        ({"at": "01/02/2027 09:00"}, "not a date with a time"),
        ({"at": "2027-01-02"}, "not a date with a time"),
        ({"message": r"(a)\1"}, "back-references"),
        ({"message": r"(\pL{900}){900}"}, "too complex"),
        ({"message": "x", "workflow": "flow"}, "either a prompt or a workflow"),
        ({"message": "x", "owner": "discord:1"}, "different platforms"),
    ],
)
def test_a_bad_trigger_is_refused_with_the_cause(keys, said):
    with pytest.raises(ValidationError, match=said):
        trigger(**keys)


def test_a_pattern_that_would_backtrack_for_ever_gets_an_answer():
    assert not matcher("(a+)+$")("a" * 8000 + "!") and matcher("ÜBER.*failed")("über-job FAILED")


def test_only_the_secret_or_a_signature_of_the_very_body_is_authentic():
    signed = {"X-Hub-Signature-256": "sha256=" + hmac.new(TOKEN.encode(), b"body", "sha256").hexdigest()}
    assert is_authentic(TOKEN, signed, b"body") and is_authentic(
        TOKEN, {"Authorization": f"bearer {TOKEN}"}, b""
    )
    wrong = [signed, {}, {"X-Hub-Signature-256": "é\udcff"}]
    wrong += [{"Authorization": value} for value in ("Bearer ", f"Basic {TOKEN}", f"Bearer {TOKEN}é", TOKEN)]
    assert not any(is_authentic(TOKEN, headers, b"other") for headers in wrong)


def test_github_is_read_as_json_or_as_a_form_and_without_its_bulk():
    event = read(PULL, GITHUB).event
    assert (event.id, event.title) == ("72d3162e", "GitHub pull_request.opened: shop/checkout#7 Fix it")
    assert json.loads(event.data)["pull_request"] == {"number": 7, "title": "Fix it", "user": "ann"}
    assert read(urlencode({"payload": json.dumps(PULL)}).encode(), GITHUB).event == event
    assert read(PULL, GITHUB, ["pull_request.opened"]) and read(PULL, GITHUB, ["push", "pull_request"])
    assert not read(PULL, GITHUB, ["*.closed"]) and not read({}, GITHUB | {"X-GitHub-Event": "ping"})


def test_a_notification_is_known_by_its_alerts():
    def event_id(*alerts, **keys):
        return read(notification(*alerts, **keys)).event.id

    first = event_id(alert("a"), alert("b"))
    assert first == event_id(alert("b", summary="Worse"), alert("a"), peer="am-1")
    others = [
        event_id(alert("a")),
        event_id(alert("a"), alert("b"), alert("c", "resolved")),
        event_id(alert("a"), alert("b"), group="cart"),
        event_id(alert("a"), alert("b", start="2026-03-02T10:00:00Z")),
        event_id(alert("a", "resolved"), alert("b", "resolved")),
    ]
    assert len({first, *others}) == 6
    with pytest.raises(WatchbillError, match=r"alerts\.0\.startsAt"):
        read(notification(alert("a", start="yesterday")))


def test_broken_json_is_refused_and_text_is_taken_as_it_is():
    with pytest.raises(WatchbillError, match="not the JSON"):
        read(b'{"groupKey": "a", "alerts": [],}', {"Content-Type": "application/json"})
    event = read("\ufeffBackup \u00fc failed".encode(), {"Idempotency-Key": "night-7"}).event
    assert (event.id, event.data) == ("night-7", "Backup \u00fc failed")


def test_a_no_break_space_matches_as_a_space():
    assert matcher("build\xa0failed")("build failed") and matcher("build failed")("build\xa0failed \ud83d")


def test_a_large_group_fits_a_card_and_keeps_every_alert():
    firing = fit(read(notification(*(alert(str(n), summary="x" * 500) for n in range(2000)))), Redactor())
    assert "2000 alerts" in firing.event.title and len(firing.members) == 2000
    assert len(firing.summary) <= 1500 and firing.event.data.count("fingerprint") == 2000


async def test_check_names_each_fault_with_its_line(install):
    install.workspace("other", channels=["slack:C0OTHER"])
    install.write("default/workflows/flow.yaml", "name: flow\ninputs: [what]\nsteps: [{id: a, prompt: Go}]")
    install.write(
        "default/workspace.yaml",
        """triggers:
  one:
    <<: &shared {channel: "slack:#general", prompt: Go.}
    mial: {}
  two:
    <<: *shared
    files:
      pathh: reports
    agent: asistant
  three:
    message: down
    channel: slack:C0OTHER
    workflow: flow
""",
    )
    result = await install.run("check")
    found = dict(line.partition("workspace.yaml:")[2].split(": ", 1) for line in result.out.splitlines())
    assert result.code == 1 and found.keys() == {"4", "8", "9", "12", "13"}, result.out
    assert "'mail'?" in found["4"] and "unknown key 'pathh'" in found["8"] and "'assistant'?" in found["9"]
    assert "belongs to 'other'" in found["12"] and "needs the input 'what'" in found["13"]
