"""The tiny demo model: its files, and the recipe that makes them a chat model in Ollama."""

import asyncio
import shutil
from pathlib import Path

from bot.embedded.download import download, download_lock
from bot.embedded.ollama_api import Ollama
from bot.embedded.paths import DATA_VARIABLE
from bot.embedded.progress import notice

NAME = "watchbill-demo"
REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZE_BYTES = 271_200_000
FILES = (
    "model.safetensors",
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)
RECIPE = {
    "template": (
        "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}"
        "<|im_start|>assistant\n"
    ),
    # So small a model can repeat itself for ever.
    "parameters": {"stop": ["<|im_end|>", "<|im_start|>"], "num_predict": 256, "num_ctx": 8192},
}


async def install_demo(ollama: Ollama, data_dir: Path) -> None:
    if await ollama.capabilities(NAME) is not None:
        return
    async with download_lock(data_dir / "demo", DATA_VARIABLE) as lock:
        if await ollama.capabilities(NAME) is not None:
            return
        folder = data_dir / "demo/files"
        arguments = [str(folder), REPOSITORY, str(SIZE_BYTES), *FILES]
        await download("the demo model from huggingface.co", "fetch_model.py", arguments, lock)
        notice("Importing the demo model into Ollama...")
        await ollama.create(NAME, [folder / file for file in FILES], RECIPE)
        await asyncio.to_thread(shutil.rmtree, folder)
