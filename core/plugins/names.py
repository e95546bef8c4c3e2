"""What a plugin's parts may be called.

The reserved names are those of the first release, and must never grow: a plugin that loads today has to load for
ever. A built-in that comes later gives way, in each workspace where a plugin has its name.
"""

import re
from dataclasses import dataclass

from core.plugins.interface import PluginError
from core.workspaces.problems import quote


@dataclass(frozen=True)
class Kind:
    noun: str
    pattern: str
    rule: str
    taken: str
    way_out: str = "Rename yours"

    @property
    def reserved(self) -> frozenset[str]:
        return frozenset(self.taken.split())

    def fits(self, name: str) -> bool:
        return bool(re.fullmatch(self.pattern, name))

    def check(self, name: str) -> None:
        if not self.fits(name):
            raise PluginError(f"{quote(name)} cannot be the name of a {self.noun}. {self.rule}")
        if name in self.reserved:
            raise PluginError(f"Watchbill itself uses the name {name}. {self.way_out}")


# One list, since an agent's `tools` and the rules take either kind of name.
_TOOLS_AND_GROUPS = """
    add_goal apply_patch artifacts ask_user bash batch_task cancel_subagent chat code complete_goal
    create_trigger delegate diagnostics edit_file fetch_url files find_definition find_references
    follow_up_subagent git git_read glob list_artifacts list_shells list_workspaces load_skill load_tools
    memory pages pages_publish post_file read_artifact read_channel read_file read_messages read_shell
    run_code run_in_background run_tests search search_memory send_artifact send_message shell
    spawn_subagent stop_shell subagent_status subagents teams triggers update_plan update_profile
    update_todos update_working_memory wait_for_subagents web write_file write_shell"""

GROUP = Kind(
    "tool group",
    r"[a-z0-9_-]+",
    "Use ASCII letters, digits and _",
    _TOOLS_AND_GROUPS,
    "Rename the plugin or its server, or give the tool a `group=`",
)
TOOL = Kind(
    "tool",
    r"[a-zA-Z0-9_-]{1,64}",
    "Use up to 64 ASCII letters, digits and _, its group included",
    _TOOLS_AND_GROUPS,
)
COMMAND = Kind(
    "command",
    r"[a-z][a-z0-9-]{0,31}",
    "Use up to 32 small ASCII letters, digits and _",
    """agent agents answer artifacts audit block debate decide dream feedback forget gate goal help hooks ingest
    mcp memory mode model pages password pause permissions plan plan-decide plan-edit plugin reindex resume retry
    review security-review shells skills status stop tasks trace triggers unblock unpause usage workflow workspace""",
)
SOURCE = Kind(
    "trigger source",
    r"[a-z][a-z0-9_]{0,31}",
    COMMAND.rule,
    "agent at calendar channel cron files inputs mail message name owner prompt time_zone webhook workflow",
)
