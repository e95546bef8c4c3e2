import pytest

from core.memory.recall import Embedder, Recall, SearchScope
from tests.memory.recall.support import Past, Site


@pytest.fixture
async def past(db):
    past = Past(db)
    await past.channel("general")
    return past


@pytest.fixture
async def site():
    async with Site() as site:
        yield site


@pytest.fixture
def find(db):
    """Searches by words alone."""

    async def find(query, channel="general", workspace="default", limit=10, **filters):
        recall = Recall(db, Embedder(None))
        scope = SearchScope(workspace, f"slack:{channel}", **filters)
        return [passage.text for passage in await recall.search(scope, query, limit=limit)]

    return find
