"""The operator's choice of a search provider."""

import re

from pydantic import BaseModel, Field, SecretStr, field_validator


class WebSettings(BaseModel):
    searxng_url: str | None = Field(None, description="Your SearXNG, for `web_search`.")
    brave_api_key: SecretStr | None = Field(None, description="Brave's Search API, if no SearXNG is set.")
    brave_api_url: str = Field("https://api.search.brave.com", description="For a gateway to that API.")

    @field_validator("searxng_url", "brave_api_url")
    @classmethod
    def _is_a_search_address(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^\s/?#@]+(/[^\s?#]*)?", url.strip()):
            raise ValueError("write a whole address, like https://search.example.com, with no password")
        return url and url.strip()
