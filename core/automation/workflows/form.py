"""The form that asks for the inputs which a command lacks."""

from collections.abc import Mapping
from itertools import count

from core.automation.workflows.start import MissingInputsError, checked
from core.automation.workflows.typed import usage
from core.base.errors import RefusalError
from core.base.text import clip
from core.chat import Field, Thread
from core.safety.questions import Question, ask
from core.workspaces import ConfigFile
from core.workspaces.workflow_inputs import Input
from core.workspaces.workflows import Workflow

FORM_SECONDS = 3600
# The most that a list to choose from holds on both Slack and Discord.
_CHOICES, _CHOICE_CHARACTERS = 25, 75
_HOW = "Press Answer, or write the whole command again. A reply here does not fill it in."


def completed(thread: Thread, document: ConfigFile[Workflow], given: Mapping[str, str]) -> dict[str, str]:
    """The value of every input. Raises `Suspend` while a form waits, which is offered again after a wrong value."""
    workflow, run = document.value, thread.run
    if run.journal.get("form for", document.digest) != document.digest:
        raise RefusalError(f"{workflow.name} was changed while its form waited. Write the command again.")
    try:
        return checked(workflow, given)
    except MissingInputsError as error:
        if thread.for_bot:
            raise
        why, asked = str(error), {n: i for n, i in workflow.inputs.items() if not given.get(n)}
    if "form for" not in run.journal:
        run.record("form for", document.digest)
    answers: Mapping[str, str] = {}
    for attempt in count():
        fields = tuple(_field(name, wanted, answers.get(name, "")) for name, wanted in asked.items())
        # A card's text is not Markdown.
        text = f"{clip(why.replace('`', ''), 1500)}\n{_HOW}"
        question = Question(f"Inputs of {workflow.name}", text, FORM_SECONDS, fields=fields)
        if (answer := ask(thread, f"inputs:{attempt}", question)) is None or answer.skipped:
            break
        answers = {name: thread.redactor.redact(value) for name, value in answer.values.items()}
        try:
            return checked(workflow, {**given, **answers})
        except RefusalError as refusal:
            why = str(refusal)
    raise RefusalError(f"{workflow.name} was not started. To try again, write {usage(workflow)}.")


def _field(name: str, wanted: Input, earlier: str) -> Field:
    choices = ("true", "false") if wanted.type == "boolean" else wanted.spelled_choices
    if len(choices) > _CHOICES or any(len(choice) > _CHOICE_CHARACTERS for choice in choices):
        choices = ()
    label = f"{name} (default: {clip(wanted.default, 40)})" if wanted.default else name
    label += f": {wanted.description}" if wanted.description else ""
    return Field(name, label, choices, wanted.default is None, initial=earlier[:3000])
