"""Listed runs as a CSV file, whose cells a spreadsheet takes as text."""

import csv
import io
from collections.abc import Mapping, Sequence

from core.content.artifacts import formulas
from core.ops.run_list.listing import ListedRun
from core.ops.run_list.words import Words

MAX_ROWS = 5000
FILE_NAME = "runs.csv"
_HEADINGS = (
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


def as_csv(runs: Sequence[ListedRun], words: Mapping[int, Words]) -> bytes:
    file = io.StringIO()
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_HEADINGS)
    for run in runs:
        one, said = run.outline, words[run.id]
        writer.writerow(
            (
                *(run.id, f"{one.created_at:%Y-%m-%d %H:%M:%S}", one.workspace, one.kind, one.name),
                *(
                    int(one.parent_id is not None),
                    run.agent,
                    run.model,
                    run.person,
                    run.person_name,
                    run.state,
                ),
                *(round(one.seconds, 3), one.tokens, one.unpriced_tokens, round(one.cost_usd, 8)),
                *(run.ups, run.downs, said.place, said.request),
            )
        )
    # The mark tells Excel that it is UTF-8.
    return formulas.as_text(FILE_NAME, file.getvalue().encode("utf-8-sig", errors="replace"))
