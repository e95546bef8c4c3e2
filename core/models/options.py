"""How a workspace names a model. Keys and addresses are the operator's, and have no place here."""

import re
from typing import Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    JsonValue,
    field_validator,
    model_validator,
)

PROVIDERS = ("openai", "anthropic", "local")
DEMO_MODEL = "watchbill-demo"
"""What Ollama calls `local:demo`."""
LOCAL_CONTEXT_TOKENS = 16_384
"""The context window that Watchbill starts Ollama with. Ollama cuts a longer prompt without a word."""
_NAME_PATTERN = rf"^({'|'.join(PROVIDERS)}):\S+$"
# `extra_body` must not swap the model, the conversation or the tools, nor break the stream.
_OWN_FIELDS = frozenset({"model", "messages", "input", "system", "instructions", "tools", "stream"})


def served_name(model: str) -> str:
    """The name by which a model's server knows it."""
    is_demo = model.lower().removesuffix(":latest") in ("local:demo", f"local:{DEMO_MODEL}")
    return DEMO_MODEL if is_demo else model.partition(":")[2]


class Prices(BaseModel):
    """US dollars per million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0, description="Per million input tokens.")
    output: float = Field(ge=0, description="Per million output tokens, reasoning included.")
    cached_input: float | None = Field(
        default=None, ge=0, description="Per million input tokens read from the cache. Unset: as `input`."
    )


class ModelOptions(BaseModel):
    """A model and how to call it. A plain string is short for `{model: ...}`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = Field(
        description="`openai:NAME` (any compatible server), `anthropic:NAME` or `local:NAME`.",
        json_schema_extra={"pattern": _NAME_PATTERN},
    )
    api: Literal["chat", "responses"] | None = Field(
        default=None,
        description="Which OpenAI API to call. Unset: responses for the models that need it, else chat.",
    )
    max_tokens: int | None = Field(default=None, gt=0, description="The most tokens in one answer.")
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = Field(
        default=None, description="What a Chat Completions server calls that limit. Unset: found out."
    )
    context_tokens: int | None = Field(
        default=None, gt=0, description="The context window, for a server that cuts long prompts silently."
    )
    vision: bool = Field(default=True, description="False: images are replaced by a note, never sent.")
    prices: Prices | None = Field(default=None, description="US dollars per million tokens.")
    extra_body: dict[str, JsonValue] = Field(
        default_factory=dict, description="Fields added to each request, such as `reasoning_effort`."
    )

    @property
    def provider(self) -> str:
        return self.model.partition(":")[0]

    @property
    def vendor_name(self) -> str:
        """The model's name without what Bedrock adds, as in `us.anthropic.claude-haiku-4-5-20251001-v1:0`."""
        return re.sub(r"^([a-z-]+\.)?(anthropic|openai)\.|-v\d+(:\d+)?$", "", self.name)

    @property
    def name(self) -> str:
        return served_name(self.model)

    @model_validator(mode="before")
    @classmethod
    def _from_string(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, value: str) -> str:
        provider, _, name = value.partition(":")
        provider, words = provider.strip().lower(), name.split()
        if provider not in PROVIDERS or len(words) != 1:
            raise ValueError(
                f"{value!r} is not a model: write openai:NAME (for any compatible server), "
                "anthropic:NAME or local:NAME"
            )
        return f"{provider}:{words[0]}"

    @field_validator("extra_body")
    @classmethod
    def _leaves_own_fields(cls, value: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(_OWN_FIELDS & value.keys()):
            raise ValueError(f"Watchbill sets {', '.join(taken)} itself: remove that from extra_body")
        return value

    @model_validator(mode="after")
    def _fits_the_provider(self) -> "ModelOptions":
        if self.provider == "anthropic" and (self.api or self.max_tokens_field):
            raise ValueError("api and max_tokens_field do not apply to anthropic: models; remove them")
        return self

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: GetJsonSchemaHandler, /) -> dict[str, Any]:
        reference = handler(schema)
        definition = handler.resolve_ref_schema(reference)
        # `pattern` binds only strings and `properties` only objects, so one definition serves both.
        definition.update(type=["string", "object"], pattern=_NAME_PATTERN)
        return reference
