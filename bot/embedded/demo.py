"""The demo model: a very small one that calls tools, downloaded from its makers and imported into Ollama."""

import ast
import asyncio
import re
import shutil
from pathlib import Path

from bot.embedded.download import download, download_lock, run_script
from bot.embedded.ollama_api import Ollama
from bot.embedded.paths import DATA_VARIABLE
from bot.embedded.progress import notice
from core.base.errors import WatchbillError
from core.models.options import DEMO_MODEL, LOCAL_CONTEXT_TOKENS

REPOSITORY = "ibm-granite/granite-4.0-350m"
SIZE_BYTES = 712_000_000
FILES = (
    "model.safetensors",
    "chat_template.jinja",
    "config.json",
    "special_tokens_map.json",
    "tokenizer.json",
    "tokenizer_config.json",
)

# The model's prompt format, as an Ollama template. Ollama finds out from it how a call is written.
# Without `json`, it would print a tool as a Go struct.
TEMPLATE = """\
<|start_of_role|>system<|end_of_role|>{{ .System }}
{{- if .Tools }}

TOOLS_PREFIX
{{- range .Tools }}
{{ json . }}
{{- end }}TOOLS_SUFFIX
{{- end }}<|end_of_text|>
{{ range .Messages }}
{{- if eq .Role "user" }}<|start_of_role|>user<|end_of_role|>{{ .Content }}<|end_of_text|>
{{ else if eq .Role "tool" }}<|start_of_role|>user<|end_of_role|>
<tool_response>
{{ .Content }}
</tool_response><|end_of_text|>
{{ else if eq .Role "assistant" }}<|start_of_role|>assistant<|end_of_role|>{{ .Content }}
{{- if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}<|end_of_text|>
{{ end }}
{{- end }}<|start_of_role|>assistant<|end_of_role|>"""
_TOOLS_WORDING = re.compile(r"set tools_system_message_(prefix|suffix) = ('.*')")
# So small a model can repeat itself for ever, so answers are capped. A penalty for repeating would
# also punish copying a name from a tool's result into a call.
_PARAMETERS = {
    "num_predict": 512,
    "num_ctx": LOCAL_CONTEXT_TOKENS,
    "repeat_penalty": 1.0,
    "temperature": 0,
    # One call at a time. It would guess the next call's arguments before it has this one's result.
    "stop": ["</tool_call>"],
}


async def install_demo(ollama: Ollama, data_dir: Path) -> None:
    """Give Ollama the demo model, unless it has it. A model of that name with another template is replaced."""
    if await _is_installed(ollama):
        return
    async with download_lock(data_dir / "demo", DATA_VARIABLE) as lock:
        if await _is_installed(ollama):
            return
        folder = data_dir / "demo/files"
        model = await fetch_demo(folder, lock)
        template = await asyncio.to_thread(_template, folder / "chat_template.jinja")
        await ollama.create(DEMO_MODEL, [model], {"template": template, "parameters": _PARAMETERS})
        await asyncio.to_thread(shutil.rmtree, folder)


async def fetch_demo(folder: Path, lock: int) -> Path:
    """Download the model into `folder`, and return a GGUF file of it. `lock` is the folder's download lock."""
    arguments = [str(folder), REPOSITORY, str(SIZE_BYTES), *FILES]
    await download("the demo model from huggingface.co", "fetch_model.py", arguments, lock)
    notice("Converting the demo model...")
    model = folder / "model.gguf"
    if failure := await run_script("convert_model.py", [str(folder), str(model)], lock):
        raise WatchbillError(
            f"Could not convert the demo model: {failure.splitlines()[-1]}\n"
            f"Check that 400 MB of disk are free, delete {folder}, and try again."
        )
    return model


def _template(models_own: Path) -> str:
    """Introduce tools in the very words that the model was trained on, which its own template holds."""
    wording = dict(_TOOLS_WORDING.findall(models_own.read_text(encoding="utf-8")))
    if len(wording) != 2:
        raise WatchbillError(f"The makers of {REPOSITORY} have changed its template. Set WATCHBILL_MODEL.")
    prefix, suffix = (ast.literal_eval(wording[part]) for part in ("prefix", "suffix"))
    return TEMPLATE.replace("TOOLS_PREFIX", prefix).replace("TOOLS_SUFFIX", suffix)


async def _is_installed(ollama: Ollama) -> bool:
    details = await ollama.details(DEMO_MODEL)
    our_parts = re.split("TOOLS_PREFIX|TOOLS_SUFFIX", TEMPLATE)
    return details is not None and all(part in details.template for part in our_parts)
