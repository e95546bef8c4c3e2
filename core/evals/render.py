"""A report as a table, as JSON and as JUnit XML. What a model wrote stays text in each."""

import json
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from rich.cells import cell_len

from core.base.records import dump
from core.base.text import counted, printable
from core.evals.comparison import compare
from core.evals.report import CaseResult, Report

_WORDS = {"passed": "pass", "failed": "FAIL", "error": "ERROR"}
_REASONS_SHOWN = 5


def _result(case: CaseResult) -> str:
    return _WORDS[case.status] + (f" {case.passes}/{len(case.attempts)}" if len(case.attempts) > 1 else "")


def _dollars(cost: float) -> str:
    return f"${cost:.4f}" if cost else "-"


def _aligned(rows: Sequence[Sequence[str]], numbers: int) -> list[str]:
    """The last columns hold `numbers`, and stand to the right."""
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(at: int, cell: str) -> str:
        room = " " * (widths[at] - cell_len(cell))
        return cell + room if at < len(widths) - numbers else room + cell

    return ["  ".join(padded(at, cell) for at, cell in enumerate(row)) for row in rows]


def _totals(report: Report) -> str:
    errors = f", {counted(report.count('error'), 'error')}" if report.count("error") else ""
    cost = f", {_dollars(report.cost)}" if report.cost else ""
    return (
        f"{report.count('passed')} of {counted(len(report.cases), 'case')} passed, {report.count('failed')} failed"
        f"{errors}. {report.model}, {report.tokens:,} tokens{cost}, {report.seconds:.1f} s."
    )


def table(report: Report, before: Report | None = None, ref: str = "") -> Iterator[str]:
    rows = [["Case", *([ref, "Now"] if before else ["Result"]), "Agent", "Tokens", "Cost", "Time"]]
    for index, case in enumerate(report.cases):
        earlier = [_result(before.cases[index])] if before else []
        spent = [f"{case.tokens:,}", _dollars(case.cost), f"{case.seconds:.1f} s"]
        rows.append([printable(case.name), *earlier, _result(case), case.agent or "-", *spent])
    heading, *lines = _aligned(rows, numbers=3)
    yield heading
    for index, (line, case) in enumerate(zip(lines, report.cases, strict=True)):
        yield line
        earlier = [f"{ref}: {reason}" for reason in before.cases[index].reasons] if before else []
        yield from (f"    {printable(reason)}" for reason in (case.reasons or earlier)[:_REASONS_SHOWN])
        if (more := len(case.reasons or earlier) - _REASONS_SHOWN) > 0:
            yield f"    And {more} more, which --json shows."
    yield ""
    notes = dict.fromkeys([*report.notes, *(before.notes if before else ())])
    yield from (f"Note: {printable(note)}" for note in notes)
    if before:
        yield from (f"{ref}: {_totals(before)}", f"Now: {_totals(report)}", compare(before, report).verdict)
    else:
        yield _totals(report)


def _as_data(report: Report) -> dict[str, object]:
    cases = [
        {"name": case.name, "status": case.status, "attempts": dump(case.attempts)} for case in report.cases
    ]
    counts = {
        "passed": report.count("passed"),
        "failed": report.count("failed"),
        "errors": report.count("error"),
    }
    return vars(report) | counts | {"tokens": report.tokens, "cost": report.cost, "cases": cases}


def as_json(report: Report, before: Report | None = None, ref: str = "") -> str:
    data = _as_data(report)
    if before:
        found = compare(before, report)
        verdict = {"p": found.p, "is_beyond_chance": found.is_beyond_chance, "verdict": found.verdict}
        data |= {"against": {"ref": ref, **_as_data(before)}, "comparison": vars(found) | verdict}
    return json.dumps(data, indent=2)


def as_junit(report: Report) -> bytes:
    totals = {
        "name": printable(report.workspace),
        "tests": str(len(report.cases)),
        "failures": str(report.count("failed")),
        "errors": str(report.count("error")),
        "time": f"{report.seconds:.3f}",
    }
    suites = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(suites, "testsuite", totals)
    for case in report.cases:
        keys = {"classname": totals["name"], "name": printable(case.name), "time": f"{case.seconds:.3f}"}
        element = ElementTree.SubElement(suite, "testcase", keys)
        if case.status != "passed":
            reasons, tag = (
                list(map(printable, case.reasons)),
                "failure" if case.status == "failed" else "error",
            )
            ElementTree.SubElement(element, tag, message=reasons[0]).text = "\n".join(reasons)
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True))
