"""The README's picture of the Overview. The operator takes it, so that it shows nobody's name."""

from benchmarks.console.stage import operator_link
from core.ops.figures import tally
from tests.adapters.console.support import chromium

WIDTH, MARGIN = 1280, 14


async def take_screenshot(bot, process, file):
    await tally.catch_up(bot.db, 120)
    async with chromium() as browser:
        page = await browser.new_page(viewport={"width": WIDTH, "height": 1600}, color_scheme="light")
        await page.goto(await operator_link(bot, process))
        await page.click("main button")
        table = await page.get_by_role("region", name="By workspace").bounding_box()
        height = table["y"] + table["height"] + MARGIN
        await page.screenshot(path=file, clip={"x": 0, "y": 0, "width": WIDTH, "height": height})
