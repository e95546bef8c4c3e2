"""From an upload to a figure or a chart, in the workspace of the template `data`."""

import asyncio
import io
import json
import re
import shutil
import sys

import openpyxl
from PIL import Image

from core.coding.workdir import Pythons
from core.engine.agents.requests import MAX_EARLIER_FILES
from core.mcp.calls import MAX_RESULT_CHARACTERS
from core.workspaces import Workspaces
from core.workspaces.templates import create_workspace
from tests.adapters.behaviour.conftest import discord  # noqa: F401
from tests.content.artifacts.support import sent_files, start, upload, use
from tests.harness import GENERAL, until
from tests.standins import mcp_server
from tests.standins.model import Answer

SALES = ("region,units\n" + "".join(f"{'NSEW'[n % 4]},{n}\n" for n in range(5000))).encode()
CHART = "df.groupby('region').units.sum().plot.bar().figure.savefig('chart.png'); print(df.units.sum())"
ARCHIVE = b"PK\x03\x04" + bytes(26) + b"PK\x05\x06" + bytes(18)
LIST = "import glob; print({p: open(p).read()[:9] for p in sorted(glob.glob('uploads/*'))})"


def code(text):
    return "run_code", {"code": text}


def openings(request):
    return re.findall(r"^df = (.*)$", request.last_user_text, re.MULTILINE)


def copies(bot):
    return sorted(path.name for path in bot.folder.glob("data/threads/*/files/uploads/*"))


def analyst(model):
    """Opens the table as it is told to, and makes, checks and posts a chart."""

    def respond(request):
        if len(request.tool_results) == 0:
            return Answer(calls=[code(f"import pandas as pd\ndf = {openings(request)[0]}\n{CHART}")])
        if len(request.tool_results) == 1:
            return Answer(calls=[(tool, {"path": "chart.png"}) for tool in ("read_file", "post_file")])
        return f"The total is {request.tool_results[0]}."

    model.respond = respond


async def test_the_template_makes_a_chart_unasked_until_code_has_the_network(bot, slack, model):
    create_workspace(bot.workspaces, "default", "data")
    analyst(model)
    checked, process = await asyncio.gather(bot.run("check"), bot.start())
    assert checked.code == 0
    thread = await slack.say("chart it", mention=True, files=[slack.add_file("sales.csv", SALES)])
    await bot.heard(thread)
    await bot.settled(170)
    told = model.requests[0].last_user_text
    assert (
        "at uploads/sales.csv]" in told and "5,000 rows and 2 columns: region (text), units (number)" in told
    )
    assert "| S | 1 |" in told and "| W | 4999 |" in told and len(told) < 1000
    assert f"The total is {sum(range(5000))}." in bot.texts(thread)
    assert sum(turn.images for turn in model.requests[-1].turns) == 1
    [(name, content)] = sent_files(slack)
    assert (name, Image.open(io.BytesIO(content)).size) == ("chart.png", (640, 480))
    assert not await bot.rows("SELECT FROM runs WHERE kind = 'approval'")

    await process.kill()
    with (bot.workspaces / "default/workspace.yaml").open("a") as config:
        config.write("sandbox_network: true\n")
    await bot.start()
    thread = await bot.ask("chart it", files=[slack.add_file("sales.csv", SALES)])
    assert "It can reach the network." in (await bot.card(thread, "Approve")).text


async def test_a_chart_is_posted_on_discord(discord, install, model):  # noqa: F811
    install.env |= discord.env
    create_workspace(install.workspaces, "default", "data")
    analyst(model)
    await install.start()
    discord.say("chart it", mention=True, files=[("sales.csv", SALES)])
    await until(lambda: len(model.requests) == 3, 170)
    await install.settled()
    [chart] = [content for content in discord.files.values() if content != SALES]
    assert Image.open(io.BytesIO(chart)).format == "PNG"


async def test_copies_are_the_threads_own_come_back_and_go_with_their_message(bot, slack, model, tmp_path):
    await start(bot, ["code", "files"], approval_mode="auto", allowed_paths=["src/"])
    thread = await upload(
        bot, ("a.txt", b"first"), ("../../-A.txt", b"second"), ("x'$(y).bin", b"\0\0\0third")
    )
    assert bot.texts(thread) == ["Read."]
    everything = "{'uploads/A-2.txt': 'second', 'uploads/a.txt': 'first', 'uploads/x__(y).bin': '\\x00\\x00\\x00third'}"
    read = "read_file", {"path": "uploads/a.txt"}
    assert await use(bot, code(LIST), read, thread_ts=thread) == [everything, "1\tfirst"]
    assert await use(bot, code(LIST)) == ["{}"]

    shutil.rmtree(bot.folder / "data/threads")
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.txt").write_text("kept")
    swap_folder = f"import os; os.rename('uploads', 'old'); os.symlink('{outside}', 'uploads')"
    swap_file = f"import os; os.remove('uploads/a.txt'); os.symlink('{outside}/a.txt', 'uploads/a.txt')"
    calls = code(swap_folder), code(swap_file), code("open('uploads/a.txt', 'w')"), code(LIST)
    *_, overwritten, listed = await use(bot, *calls, thread_ts=thread)
    assert "PermissionError" in overwritten and listed == everything

    model.script("Read.")
    later = await slack.say(
        "more", "U0BOB", thread_ts=thread, mention=True, files=[slack.add_file("a.txt", b"bob")]
    )
    await bot.heard(later)
    await bot.settled()
    await use(bot, code(LIST), thread_ts=thread, user="U0BOB")
    assert copies(bot) == ["A-2.txt", "a-3.txt", "a.txt", "x__(y).bin"]
    await slack.delete(GENERAL, later)
    await until(lambda: copies(bot) == ["A-2.txt", "a.txt", "x__(y).bin"])
    await slack.slash("forget me")
    await bot.press(None, "Forget")
    await until(lambda: not copies(bot))
    assert not await bot.rows("SELECT FROM original_parts")
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("a.txt", "kept")]


async def test_earlier_uploads_are_fetched_up_to_a_limit_and_the_rest_are_named(bot, slack, model):
    await start(bot, ["code"], approval_mode="auto")
    thread = await slack.say("numbers follow")
    for prefix, count in (("late", 2), ("kept", MAX_EARLIER_FILES - 1)):
        files = [slack.add_file(f"{prefix}{at}.log", b"same") for at in range(count)]
        await slack.say("here", "U0BOB", thread_ts=thread, files=files)
    await slack.say("and", "U0BOB", thread_ts=thread, files=[slack.add_file("kept.zip", ARCHIVE)])
    for _ in range(6):
        await slack.say("chatter", thread_ts=thread)
    [listed] = await use(bot, code("import os; print(*os.listdir('uploads'))"), thread_ts=thread)
    assert [name[:4] for name in listed.split()] == ["kept"] * MAX_EARLIER_FILES
    told = "\n".join(turn.text for turn in model.requests[0].turns)
    assert re.search(r"Not fetched.*: late0.log, late1.log", told)
    assert "Only code can open it" in told and "Send its contents" not in told


async def test_an_agent_without_code_is_told_that_it_sees_a_part_and_nothing_is_kept(bot, model):
    await bot.start()
    await upload(bot, ("sales.csv", SALES))
    told = model.requests[0].last_user_text
    assert "5,000 rows" in told and "You see only a part of this table" in told and "| S | 401 |" in told
    assert "pandas" not in told and "uploads/" not in told
    assert model.requests[0].tool_names == ["read_artifact"]
    assert not await bot.rows("SELECT FROM originals")


async def test_doctor_tries_the_libraries_only_where_an_agent_runs_code(make_sandbox, tmp_path):
    pythons, workspaces = Pythons(make_sandbox()), Workspaces(tmp_path / "ws")
    workspaces.load()
    assert await pythons.examine(workspaces) == []
    assert (await pythons.for_code("print(1)")).program == "python3"
    create_workspace(tmp_path / "ws", "numbers", "data")
    workspaces.load()
    [finding] = await pythons.examine(workspaces)
    assert finding.state == "ok" and "pandas 3." in finding.text


def workbook():
    book = openpyxl.Workbook()
    book.active.title = "Sales"
    rows = (
        ["Report"],
        [],
        ["zip", "region", "sum"],
        ["02134", "NA", 1200.5],
        ["10115", "Süd", 7],
        ["Total", None, 1207.5],
    )
    for row in rows:
        book.active.append([None, *row])
    book.create_sheet("Empty")
    for row in (["zip", "region", "sum"], ["02134", "NA", "1.200,5"], ["10115", "Süd", "7"]):
        (book["Text"] if "Text" in book else book.create_sheet("Text")).append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


GERMAN = (
    "Bericht März\r\n\r\nzip;region;sum;\r\n02134;NA;1.200,5;\r\n10115;Süd;7;\r\n;;;\r\nSumme;;1.207,5;\r\n"
)
SAVED = {
    "clean.csv": "zip,region,sum\n02134,NA,1200.5\n10115,Süd,7\n".encode(),
    "german.csv": GERMAN.encode("cp1252"),
    "excel.csv": 'sep=\t\nzip \tregion\tsum\n02134\t NA \t"1,200.5"\nzip \tregion\tsum\n10115\tSüd\t7'.encode(
        "utf-16"
    ),
    "book.xlsx": workbook(),
}
WRITE = """import pandas as pd
table = pd.DataFrame({'=name': ['=1+1', '-5', '{=2}'], 'n': [-1, 2, 3]})
for engine in ('openpyxl', 'xlsxwriter'):
    table.to_excel(f'{engine}.xlsx', engine=engine, index=False)
table.to_csv('out.csv', index=False)
import matplotlib.pyplot as plt, openpyxl, xlsxwriter
texts = ['=name', *table['=name']]
book = openpyxl.Workbook()
for text in texts:
    book.active.append([text])
book.active.cell(1, 2, '=2*3').data_type = 'f'
book.save('append.xlsx')
with xlsxwriter.Workbook('column.xlsx') as book:
    book.add_worksheet().write_column(0, 0, texts)
    book.worksheets()[0].write_formula('B1', '=2*3')
assert '| =1+1' in table.to_markdown()
plt.plot([1, 2]); plt.show()"""


async def test_files_as_people_save_them_give_one_answer_and_written_cells_stay_text(bot, slack, model):
    await start(bot, ["code", "files"], approval_mode="auto")
    thread = await upload(bot, *SAVED.items())
    tables = openings(model.requests[0])
    assert model.requests[0].last_user_text.count("has 2 rows and 3 columns") == len(tables) == 5
    show = (
        f"import json, pandas as pd; print(json.dumps([df.to_dict('list') for df in [{', '.join(tables)}]]))"
    )
    paths = "openpyxl.xlsx", "xlsxwriter.xlsx", "append.xlsx", "column.xlsx", "out.csv", "figure-1.png"
    posts = [("post_file", {"path": path}) for path in paths]
    shown, *_ = await use(bot, code(f"{WRITE}\n{show}"), *posts, thread_ts=thread)
    saved, shown = shown.splitlines()
    assert "saved as figure-1.png" in saved
    assert json.loads(shown) == [{"zip": ["02134", "10115"], "region": ["NA", "Süd"], "sum": [1200.5, 7]}] * 5

    sent = dict(sent_files(slack))
    assert sent.pop("out.csv") == b"'=name,n\n'=1+1,-1\n-5,2\n{=2},3\n"
    assert sent.pop("figure-1.png").startswith(b"\x89PNG")
    assert len(sent) == 4
    for name in ("append.xlsx", "column.xlsx"):
        assert openpyxl.load_workbook(io.BytesIO(sent[name])).active["B1"].data_type == "f"
    for content in sent.values():
        cells = openpyxl.load_workbook(io.BytesIO(content)).active["A"]
        assert [(cell.value, cell.data_type) for cell in cells] == [
            (t, "s") for t in ("=name", "=1+1", "-5", "{=2}")
        ]


async def test_a_servers_long_result_is_there_for_code_unless_its_middle_is_lost(bot, tmp_path):
    server = {"command": sys.executable, "args": [mcp_server.__file__, str(tmp_path)], "deferred": False}
    await start(bot, ["run_code", "ops"], approval_mode="auto", mcp={"servers": {"ops": server}})
    thread = await bot.ask("/help")
    sizes = 20_000, 200_000, MAX_RESULT_CHARACTERS + 1000
    *whole, cut = await use(bot, *(("ops_shout", {"characters": size}) for size in sizes), thread_ts=thread)
    paths = [re.search(r"open (results/\S+) with run_code", result)[1] for result in whole]
    assert await use(bot, code(f"print([len(open(p).read()) for p in {paths}])"), thread_ts=thread) == [
        "[20000, 200000]"
    ]
    assert "lacks its middle" in cut
