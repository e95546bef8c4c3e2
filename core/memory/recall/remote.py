"""Embeddings from any server that speaks OpenAI's API."""

from collections.abc import Sequence
from dataclasses import dataclass

import httpx
from pydantic import BaseModel, ValidationError

from core.base.errors import UnavailableError, WatchbillError
from core.models import Endpoint

_SECONDS = 30
_REFUSED = (400, 413, 422)
_SHORT_CHARACTERS = 100


class _Item(BaseModel):
    index: int = 0
    embedding: list[float]


class _Answer(BaseModel):
    data: list[_Item]


@dataclass(frozen=True)
class RemoteEmbeddingModel:
    is_local = False
    name: str
    endpoint: Endpoint
    client: httpx.AsyncClient

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        key, where = self.endpoint.api_key, f"The embedder at {self.endpoint.host}"
        try:
            response = await self.client.post(
                self.endpoint.url("/embeddings"),
                json={"model": self.name.partition(":")[2], "input": [text.strip() or "." for text in texts]},
                headers={"authorization": f"Bearer {key}"} if key else {},
                timeout=_SECONDS,
            )
        except httpx.HTTPError as error:
            raise UnavailableError(f"{where} cannot be reached: {error!r}") from error
        if response.status_code in _REFUSED and (longest := max(map(len, texts))) > _SHORT_CHARACTERS:
            # Servers differ in how much they take, and in how they say so. One long text must not hold up the rest.
            if len(texts) == 1:
                return await self.embed([texts[0][: longest // 2]])
            return [vector for text in texts for vector in await self.embed([text])]
        if response.is_server_error or response.status_code == httpx.codes.TOO_MANY_REQUESTS:
            raise UnavailableError(f"{where} answered {response.status_code}.")
        if not response.is_success:
            # Its complaint may quote the texts.
            raise WatchbillError(
                f"{where} answered {response.status_code}. Check WATCHBILL_EMBEDDER and its key."
            )
        try:
            items = _Answer.model_validate_json(response.content).data
        except ValidationError:
            items = []
        if len(items) != len(texts):
            raise WatchbillError(f"{where} did not answer with embeddings. Check WATCHBILL_EMBEDDER_URL.")
        return [item.embedding for item in sorted(items, key=lambda item: item.index)]
