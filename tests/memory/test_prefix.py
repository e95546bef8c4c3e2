import pytest

from core.memory.history import window_start
from tests.memory.long_thread import Repeats, long_thread

MODELS = ("openai:stand-in", "anthropic:claude-sonnet-5-5")


@pytest.mark.parametrize("name", MODELS)
async def test_the_front_of_the_prompt_changes_only_when_the_window_moves(install, model, name):
    await install.run("chat", stdin=long_thread(install, 16, history_messages=12), WATCHBILL_MODEL=name)

    seen = Repeats(model.requests, 16)
    assert sum("Earlier messages" in turn.last_user_text for turn in seen.turns) > 12
    # In so small a window, a summary can land after the next turn has begun, which makes a second break.
    assert seen.share >= 0.4 and 4 <= seen.breaks <= 8


@pytest.mark.slow
async def test_with_the_defaults_a_long_thread_repeats_88_percent_of_its_bytes(install, model):
    await install.run("chat", stdin=long_thread(install, 100))

    seen = Repeats(model.requests, 100)
    assert sum("Earlier messages" in turn.last_user_text for turn in seen.turns) > 80
    assert seen.share >= 0.88 and seen.size * (1 - seen.share) < 4600
    # The tool `read_thread` joins, and the window moves once, to a summary that is ready.
    assert seen.breaks == 2 and len(seen.summaries) == 1
    assert not any(b"are left out" in turn.raw for turn in seen.turns)


@pytest.mark.parametrize(("window", "kept"), [(4, 2), (12, 6), (40, 20), (60, 20), (120, 30), (2000, 500)])
def test_a_window_fills_up_and_then_keeps_its_latest_messages(window, kept):
    shown = [length - window_start(length, window) for length in range(1, 3 * window)]
    assert shown[:window] == list(range(1, window + 1))
    assert (min(shown[window:]), max(shown[window:])) == (kept + 1, window)
