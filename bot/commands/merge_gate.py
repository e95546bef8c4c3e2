"""`watchbill merge-gate`. Each import waits until the query needs it."""

import json
import os
import sys
from pathlib import Path

import click

from core.base.errors import WatchbillError


@click.command("merge-gate")
@click.option("--query", metavar="JSON", help="{task_id, wave_reports, diff, context}, or - for stdin.")
@click.option(
    "--repo",
    type=click.Path(path_type=Path),
    default=".",
    help="The git repository, whose files get the fixes. Left out, the current folder.",
)
@click.option(
    "--workspace",
    "-w",
    type=str.lower,
    default="default",
    metavar="NAME",
    show_default=True,
    help="Whose memory gets the Important findings.",
)
@click.option("--dry-run", is_flag=True, help="Do no work, and print the empty result.")
def merge_gate(query: str | None, repo: Path, workspace: str, dry_run: bool) -> None:
    """Merge reviewers' findings, fix the harmless ones, and print the verdict as JSON.

    Any verdict exits with 0, also one that blocks: read `block_push`.
    """
    from core.coding.review.findings import Verdict, merge

    if dry_run:
        click.echo(json.dumps(Verdict().as_json()))
        return
    if query is None:
        raise click.UsageError("Give --query JSON, or --query - to read it from stdin.")
    if not repo.is_dir():
        raise WatchbillError(f"{repo} is not a folder. Give --repo the repository's path.")

    from core.coding.review.fix_plan import plan
    from core.coding.review.query import MAX_BYTES, read_query

    repo = repo.resolve()
    asked = read_query(
        sys.stdin.buffer.read(MAX_BYTES + 1) if query == "-" else os.fsencode(query), str(repo)
    )
    verdict = Verdict(merge(asked.findings))
    planned_fixes = plan(verdict.findings, asked.context)
    if not planned_fixes and not verdict.of("Important"):
        click.echo(json.dumps(verdict.as_json()))
        return

    from bot.merge_gate import decide

    decide(asked, verdict, planned_fixes, repo, workspace)
