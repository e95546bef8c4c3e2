"""A sentence-transformers model on ONNX Runtime, in as little memory as it will go."""

import asyncio
import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, Truncation

from core.base.errors import WatchbillError

_TOKENS = 256
_SLIGHT_CHARACTERS = 300


def _give_memory_back() -> None:
    """Return freed memory to the system. glibc would keep some 30 MB that loading and long texts have freed."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


class LocalEmbeddingModel:
    is_local = True

    def __init__(self, name: str, weights: Path, tokenizer: Path) -> None:
        """Load the model. This blocks."""
        # Its official builds report to their maker, unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime  # type: ignore[import-untyped]

        self.name = name
        options = onnxruntime.SessionOptions()
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        except Exception as error:
            raise WatchbillError(
                f"Cannot load the embedder {name}: {error}\nDelete {tokenizer.parent}, or mend its files."
            ) from error
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        _give_memory_back()

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """Embed the texts one by one: a batch is no quicker on one thread, and makes each result depend on the rest."""
        return await asyncio.to_thread(self._embed_all, texts)

    def _embed_all(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = [self._embed(text) for text in texts]
        if sum(map(len, texts)) > _SLIGHT_CHARACTERS:
            _give_memory_back()
        return vectors

    def _embed(self, text: str) -> list[float]:
        encoded = self._tokenizer.encode(
            text.encode(errors="replace").decode(), padding=None, truncation=Truncation(_TOKENS)
        )
        ids = np.array([encoded.ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        tokens = self._session.run(None, {name: inputs[name] for name in self._inputs})[0][0]
        vector: list[float] = np.atleast_2d(tokens).mean(axis=0).tolist()
        return vector
