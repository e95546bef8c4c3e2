"""`watchbill chat`, at a real pseudo-terminal and through a pipe."""

import asyncio
import os
import re
from contextlib import suppress

import pytest

from tests.adapters.terminal import host
from tests.harness import FORKS, Process, until
from tests.standins.model import Answer

CTRL_C, CTRL_D, UP = "\x03", "\x04", "\x1b[A"


class Terminal:
    def __init__(self, device):
        self.device, self.shown, self.read_to = device, b"", 0

    def _text(self):
        with suppress(BlockingIOError):
            self.shown += os.read(self.device, 65536)
        return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", self.shown[self.read_to :].decode(errors="replace"))

    async def type(self, keys, then):
        """Waits for a pattern in what follows."""
        self._text()
        self.read_to = len(self.shown)
        os.write(self.device, keys.encode())
        return await until(lambda: re.search(then, self._text(), re.DOTALL), explain=self._text)


@pytest.fixture
async def terminal(install):
    install.agent("oncall", tools=["ops", "hand_over", "sign_in"])
    device, far_end = os.openpty()
    os.set_blocking(device, False)
    environment = install.environment(TERM="xterm", PROMPT_TOOLKIT_NO_CPR="1")
    forked = FORKS.Process(target=host.run, args=(environment, install.folder, os.ttyname(far_end)))
    (log := install.folder / "terminal.log").touch()
    install.processes.append(Process(forked, log))
    await asyncio.to_thread(forked.start)
    await (terminal := Terminal(device)).type("", ">")
    yield terminal
    os.close(far_end)
    os.close(device)


async def test_a_form_checks_its_choices_and_neither_shows_nor_keeps_a_secret(terminal, install, model):
    model.script(Answer(calls=[("sign_in", {})]), "Signed in.")
    await terminal.type("sign in\r", r"\[1\] Answer.*>")
    await terminal.type("1\r", "Region")
    await terminal.type(CTRL_C, "The form was not sent.*>")
    await terminal.type("answer\r", "Region")
    await terminal.type("mars\r", "one of the choices.*Region")
    await terminal.type("eu\r", "Token")
    await terminal.type("hunter2\r", "Signed in.*>")
    assert model.requests[-1].tool_results == ["EU hunter2"]
    assert b"hunter2" not in terminal.shown
    assert "hunter2" not in (install.folder / "data/terminal/history").read_text()


async def test_ctrl_c_stops_the_work_then_drops_a_line_and_ctrl_d_leaves(terminal, install, model):
    model.script(Answer(calls=[("look", {"target": "db", "until": "never"})]))
    await terminal.type("work\r", "oncall is working")
    await terminal.type(CTRL_C, "Stopped by.*>")
    await terminal.type("/mode acc\t", "ept-edits")
    await terminal.type(CTRL_C, r"\n.*>")
    await terminal.type(UP, "work")
    await terminal.type(CTRL_C, r"\n.*>")
    await terminal.type(CTRL_D, "")
    assert await install.processes[0].wait() == 0 and len(model.requests) == 1


async def test_a_file_is_saved_in_the_data_folder_whatever_its_name(terminal, install, model):
    names = ["../../evil.sh", "..", ".bashrc", "a\x1b[2J\\b c.txt", "../../evil.sh"]
    model.script(Answer(calls=[("hand_over", {"name": name}) for name in names]), "There.")
    await terminal.type("send\r", r"Saved evil\.sh.*There.*>")
    saved = list((install.folder / "data/terminal/files").glob("*/*"))
    assert sorted(path.name for path in saved) == ["b_c.txt", "bashrc", "evil.sh", "evil.sh", "file"]
    assert {path.read_bytes() for path in saved} == {b"\x00\x1b[2J binary"}
    assert b"\x1b[2J" not in terminal.shown


async def test_a_new_thread_starts_empty_and_can_be_resumed(install, model):
    finished = await install.run("chat", stdin="apples\n/new fruit\npears\n")
    assert "watchbill chat -w default -t fruit" in finished.out
    await install.run("chat", "-t", "fruit", "plums")
    seen = ["\n".join(turn.text for turn in request.turns) for request in model.requests]
    assert ["apples" in text for text in seen] == [True, False, False] and "pears" in seen[2]


async def test_a_first_question_gets_the_documents_that_were_just_copied_in(install, model):
    install.write("it/knowledge/vpn.md", "# VPN\n\nThe port is 51820.")
    install.workspace("it")
    await install.run("chat", "-w", "it", "Which port has the VPN?")
    assert "51820" in model.requests[0].last_user_text
