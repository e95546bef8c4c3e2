"""The columns of an export of listed runs."""

from core.ops.run_list.listing import ListedRun
from core.ops.run_list.words import Words

MAX_ROWS = 5000
HEADINGS = (
    *(
        "run",
        "began_utc",
        "workspace",
        "kind",
        "name",
        "is_child",
        "agent",
        "model",
        "person",
        "person_name",
        "status",
    ),
    *("seconds", "tokens", "unpriced_tokens", "cost_usd", "thumbs_up", "thumbs_down", "channel", "request"),
)


def cells(run: ListedRun, said: Words) -> tuple[object, ...]:
    one = run.outline
    return (
        *(run.id, f"{one.created_at:%Y-%m-%d %H:%M:%S}", one.workspace, one.kind, one.name),
        *(int(one.parent_id is not None), run.agent, run.model, run.person, run.person_name, run.state),
        *(round(one.seconds, 3), one.tokens, one.unpriced_tokens, round(one.cost_usd, 8)),
        *(run.ups, run.downs, said.place, said.request),
    )
