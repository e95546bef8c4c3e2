import pytest

from core.base.db import sql


@pytest.mark.parametrize(
    ("channel", "visibility", "left"),
    [("a", "private", ["old"]), ("b", "shared", ["old"]), ("b", "private", ["old", "correction"])],
)
async def test_a_correction_takes_no_channel_s_words_beyond_their_audience(db, channel, visibility, left):
    lesson = """WITH run AS (
            INSERT INTO runs (key, kind, workspace, audience, surface, conversation, requester, input, budget)
            VALUES (%(name)s, 'learn', 'w', %(here)s, '', '', '', '{}', '{}') RETURNING id)
        INSERT INTO lessons (id, workspace, audience, audiences, conversation, requester, link, kind, name, path, text,
                             diff, test_case, file_version)
        SELECT id, 'w', %(here)s, %(all)s, '', '', '', 'answer', %(name)s, '', '', '', '{}', '' FROM run"""
    await db.batch(
        sql("INSERT INTO channels SELECT unnest('{a,b}'::text[]), 'team', NULL, 'public', now()"),
        sql(lesson, name="old", here="a", all=["a"]),
        sql(lesson, name="correction", here="b", all=["a", "b"]),
        sql("UPDATE channels SET visibility = %(to)s WHERE key = %(key)s", to=visibility, key=channel),
    )
    assert [row["name"] for row in await db.rows(sql("SELECT name FROM lessons ORDER BY id"))] == left
