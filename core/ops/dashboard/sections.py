"""What a dashboard holds. Work shows only if the person may read its channel and use its workspace."""

from collections.abc import Sequence
from dataclasses import replace

from core.base.db import Row
from core.base.records import load
from core.chat import Button, Card, DashboardCard, DashboardSection, Person, Thread
from core.engine.usage import store as usage
from core.ops import store
from core.ops.dashboard import waiting_store
from core.ops.figures.wording import amount
from core.runs import Origin
from core.safety.approvals.approval import APPROVAL, ApprovalRequest
from core.safety.approvals.verdict import requirement
from core.safety.approvals.votes import Vote, may_approve, tally
from core.workspaces import Workspace

_SHOWN, _MOST_ASKED = 6, 1000


class DashboardBuilder:
    def __init__(self, thread: Thread, person: Person) -> None:
        self._thread = thread
        self._person = person
        self._open_to_them: dict[tuple[str, str], bool] = {}

    async def sections(self, workspaces: Sequence[Workspace]) -> list[DashboardSection]:
        run = self._thread.run
        surface, names = run.origin.surface, [workspace.name for workspace in self._thread.workspaces]
        approvals, work = await run.db.batch(
            waiting_store.cards(names, [APPROVAL], _MOST_ASKED, surface=surface),
            store.open_work(surface, names, self._person.key),
        )
        return [
            _section("Waiting for your approval", await self._approvals(approvals)),
            _section("Running work", await self._work(work)),
            _section("Your workspaces", [await self._workspace(workspace) for workspace in workspaces]),
        ]

    async def _may_see(self, there: Thread) -> bool:
        origin, person = there.run.origin, self._person
        place = origin.workspace, origin.audience
        if place not in self._open_to_them:
            may_read = await there.surface.may_read(person.key, origin.audience)
            self._open_to_them[place] = may_read and not await there.refusal(person)
        return self._open_to_them[place]

    async def _approvals(self, rows: Sequence[Row]) -> list[DashboardCard]:
        tiles = []
        for row in rows:
            there = self._thread.as_if(load(Origin, row))
            if await self._waits_for_them(there, row) and await self._may_see(there):
                card = load(Card, row["content"])
                card = replace(card, facts=(("In", _place(row)), *card.facts), notify=())
                tiles.append(DashboardCard(card, row["id"], row["conversation"]))
            if len(tiles) > _SHOWN:
                break
        return tiles

    async def _waits_for_them(self, there: Thread, row: Row) -> bool:
        me = self._person.key
        required = requirement(there.workspace.config, load(ApprovalRequest, row["input"]).subject)
        decision, so_far = await tally(there, load(list[Vote], row["votes"]), required, row["requester"])
        return (
            decision is None
            and all(vote.by != me for vote in so_far)
            and (required.self_approval or row["requester"] != me)
            and await may_approve(there, self._person, required)
        )

    async def _work(self, rows: Sequence[Row]) -> list[DashboardCard]:
        tiles = []
        for row in rows:
            origin = load(Origin, row)
            if await self._may_see(self._thread.as_if(origin)):
                asker = await self._thread.surface.person(origin.requester, origin)
                card = Card(
                    f"{asker.name}'s {row['kind']} in {_place(row)}: {row['status']}",
                    buttons=(Button("Stop", f"stop {row['id']}", "danger"),),
                    times=(("Began", row["created_at"]),),
                )
                tiles.append(DashboardCard(card, row["id"], origin.conversation))
            if len(tiles) > _SHOWN:
                break
        return tiles

    async def _workspace(self, workspace: Workspace) -> DashboardCard:
        origin = replace(self._thread.run.origin, workspace=workspace.name)
        [today], [month] = await self._thread.run.db.batch(usage.spent(origin, 1), usage.spent(origin, 30))
        facts = [("Agents", ", ".join(agent.name for agent in workspace.agents)[:1000])]
        budgets = workspace.config.budgets
        for who, scope, budget in (("You", "own", budgets.person), ("Everyone", "all", budgets.workspace)):
            now, lately = (amount(row[f"{scope}_tokens"], row[f"{scope}_cost"]) for row in (today, month))
            cap = f" (budget: {limit})" if (limit := amount(budget.tokens, budget.cost)) else ""
            facts.append((f"{who} spent", f"{now} today{cap}; {lately} in 30 days"))
        return DashboardCard(Card(workspace.name, workspace.config.description[:500], tuple(facts)))


def _place(row: Row) -> str:
    return f"#{row['channel']}" if row["channel"] else "a direct message"


def _section(title: str, tiles: Sequence[DashboardCard]) -> DashboardSection:
    note = f"Only the first {_SHOWN} are shown." if len(tiles) > _SHOWN else "" if tiles else "Nothing."
    return DashboardSection(title, tuple(tiles[:_SHOWN]), note)
