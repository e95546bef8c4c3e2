"""The JSON Schemas that editors check people's files with."""

import json
from pathlib import Path

from pydantic import BaseModel

from core.evals.case import Case
from core.workspaces.config import Agent, WorkspaceConfig
from core.workspaces.policy import Policy
from core.workspaces.templates import unwritable
from core.workspaces.workflows import Workflow

SCHEMAS: dict[str, type[BaseModel]] = {
    "agent": Agent,
    "workspace": WorkspaceConfig,
    "workflow": Workflow,
    "policy": Policy,
    "case": Case,
}


def schema_text(kind: str) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"} | SCHEMAS[kind].model_json_schema()
    return json.dumps(schema, indent=2) + "\n"


def write_schemas(root: Path) -> None:
    """Put them in a workspaces folder, where the templates look for them."""
    try:
        (root / "_schemas").mkdir(parents=True, exist_ok=True)
        for kind in SCHEMAS:
            (root / "_schemas" / f"{kind}.json").write_text(schema_text(kind), encoding="utf-8")
    except OSError as error:
        raise unwritable(root, error) from error
