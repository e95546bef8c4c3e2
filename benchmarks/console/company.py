"""A made-up company: its workspaces, agents, people and channels, in the files and in the Slack stand-in."""

from dataclasses import asdict, dataclass
from itertools import product

OWNER = "U0ALICE"
LARGE, SMALL, UNPRICED = "openai:large", "openai:small", "openai:in-house"
_PRICES = {LARGE: {"input": 3, "output": 15}, SMALL: {"input": 0.4, "output": 1.6}}
_FIRST = (
    "Ana Ben Chen Dara Emil Fatima Goran Hana Ivo Jun Kofi Lena Mateo Nia Omar Priya Quinn Rosa Sven Tara"
)
_LAST = "Abe Berg Costa Diaz Eze Fox Gill Holm Ito Jain Kaya Lund Moss Novak Ortiz"

# For each workspace: its agents with their models, its public channels, and its private ones.
WORKSPACES = {
    "engineering": (
        {"oncall": LARGE, "developer": LARGE, "reviewer": SMALL},
        ["incidents", "deploys", "backend"],
        ["security", "eng-leads"],
    ),
    "helpdesk": (
        {"it-help": SMALL, "people-help": SMALL},
        ["ask-it", "ask-people"],
        ["it-staff", "hr-cases"],
    ),
    "analytics": ({"analyst": LARGE, "reporter": UNPRICED}, ["data", "growth"], ["finance", "board-prep"]),
    "default": ({"assistant": SMALL}, ["lobby", "watercooler"], ["managers", "offsite-planning"]),
}
_BUDGETS = {"engineering": 1.2, "helpdesk": 0.25, "analytics": 0.4, "default": 0.15}
"""Dollars a day, for each 8,000 runs."""
SERVICES = "checkout billing search gateway mailer ledger warehouse payroll portal scheduler".split()  # noqa: SIM905
# What people ask, and what they are answered. `{}` is one of the services.
_TALK = {
    "engineering": [
        ("Why is {} slow since this morning?", "The {} pool is full: 50 of 50 connections are in use."),
        ("Restart {} in staging, please.", "I restarted {}. All three replicas are ready."),
        ("What changed in the last {} deploy?", "It moved {} to the new queue, and raised its timeout."),
        ("Is the {} error rate back to normal?", "Yes. {} has been under 0.1% for an hour."),
    ],
    "helpdesk": [
        ("I am locked out of the {} app.", "Reset your password on the sign-in page of {}."),
        ("Does {} work over the VPN?", "Yes, once you choose the office profile. {} needs no other setting."),
        ("Who approves access to {}?", "Your manager does. Ask for {} in the access form."),
        ("Can a contractor get a {} licence?", "I found nothing on {} licences for contractors."),
    ],
    "analytics": [
        ("How many customers used {} last week?", "4,182 customers used {}, 6% more than the week before."),
        ("Chart {} revenue by region.", "Europe leads {} revenue with 44%, ahead of North America."),
    ],
    "default": [
        ("Summarise yesterday's thread on {}.", "The team agreed to move the {} launch to Thursday."),
        ("Draft an announcement for the {} launch.", "Here is a draft: the new {} is live for everyone."),
    ],
}


@dataclass(frozen=True)
class Channel:
    id: str
    name: str
    visibility: str
    workspace: str


CHANNELS = [
    Channel(f"C{name.replace('-', '').upper()}", name, visibility, workspace)
    for workspace, (_, public, private) in WORKSPACES.items()
    for visibility, names in (("public", public), ("private", private))
    for name in names
]


def people(runs):
    """Each person's id and name. A busier installation has more of them, up to 300."""
    first, last = _FIRST.split(), _LAST.split()
    names = [f"{first[n % 20]} {last[(n % 20 + n // 20) % 15]}" for n in range(300)]
    return {f"U{number:04}": name for number, name in enumerate(names[: max(24, runs // 1000)])}


def tables(runs):
    """What `fill.sql` draws from. The rows of a workspace are numbered from 0."""
    return {
        "people": [
            {"n": n, "key": f"slack:{id}", "name": name} for n, (id, name) in enumerate(people(runs).items())
        ],
        "channels": [asdict(channel) for channel in CHANNELS],
        "agents": [
            {
                "workspace": workspace,
                "name": name,
                "model": model,
                **_PRICES.get(model, {"input": 0, "output": 0}),
            }
            for workspace, (agents, _, _) in WORKSPACES.items()
            for name, model in agents.items()
        ],
        "talk": [
            {"workspace": workspace, "question": question.format(service), "answer": answer.format(service)}
            | {"service": service}
            for workspace, talk in _TALK.items()
            for (question, answer), service in product(talk, SERVICES)
        ],
    }


def write_workspaces(install, runs):
    for name, (agents, _, _) in WORKSPACES.items():
        model = next(iter(agents.values()))
        install.workspace(
            name,
            admins=[f"slack:{OWNER}"],
            channels=[f"slack:{channel.id}" for channel in CHANNELS if channel.workspace == name],
            models={"agent": {"model": model, "prices": _PRICES[model]}},
            budgets={"workspace": {"cost": round(max(1, runs / 8000) * _BUDGETS[name], 2)}},
            # Its sync is refused, as the address is not a public one, so the stored copy stays.
            knowledge={"handbook": {"site": f"{install.model.url}/handbook"}} if name == "helpdesk" else {},
        )
        for agent in agents:
            install.agent(agent, name, tools=["ops"])


def add_to_slack(slack, runs):
    """The owner is in the first private channel of each workspace, and not in the second."""
    for id, name in people(runs).items():
        slack.add_user(id, name)
    closed = {private[1] for _, _, private in WORKSPACES.values()}
    for channel in CHANNELS:
        members = list(people(runs)) if channel.name in closed else None
        slack.add_channel(channel.id, channel.name, private=channel.visibility == "private", members=members)
