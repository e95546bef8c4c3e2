"""The reference's table of fixed limits. Each `{MODULE.NAME}` is filled in from the code."""

# ruff: noqa: E501
import re
from datetime import timedelta
from importlib import import_module

LIMITS = {
    "Workspaces": [
        (
            "A YAML or JSON file",
            "{workspaces.syntax.MAX_BYTES:bytes}, {workspaces.syntax.MAX_VALUES} values, {workspaces.syntax.MAX_DEPTH} levels",
        ),
        ("The name of a workspace, agent or skill", "{workspaces.skills.MAX_NAME} characters"),
        ("A length of time", "365 days"),
        (
            "A skill",
            "{content.skills.selection.DESCRIPTION_CHARACTERS} characters of its description are in the prompt. `load_skill` reads files of up to {workspaces.syntax.MAX_BYTES:bytes}",
        ),
        (
            "Skills that triggers bring in",
            "{content.skills.selection.MAX_TRIGGERED}, by name, from the request's first {content.skills.selection._READ_CHARACTERS} characters",
        ),
    ],
    "Conversations": [
        ("Links followed in a request", "3"),
        (
            "A reply that is stopped while it is posted",
            "{engine.agents.display.STOPPED_CHARACTERS} characters",
        ),
        (
            "A thread's timeline",
            "The latest {chat.history_limits.THREAD_MESSAGES} entries or {memory.timeline.reading.MAX_BYTES:bytes}. Up to {memory.timeline.room.VERBATIM_BYTES:bytes} is shown word for word",
        ),
        (
            "Reading a channel",
            "The latest 500 messages or 24,000 characters, {content.channels.history._MESSAGE_CHARACTERS} of each. The 20 threads that were active last on Slack, and 30 on Discord",
        ),
        (
            "What a new thread in a DM is told of earlier ones",
            "{engine.agents.store._EARLIER_MESSAGES} messages of the last {engine.agents.store._EARLIER_AGE}",
        ),
        (
            "Other bots' turns",
            "{chat.access_store.BOT_TURNS_IN_THREAD} in a thread and {chat.access_store.BOT_TURNS_IN_CHANNEL} an hour in a channel, until a person speaks. {chat.access_store.APP_TURNS_IN_THREAD} for an app that posts in a person's name",
        ),
        ("Catching up after an outage", "Messages and edits of the last {adapters.catch_up.MAX_AGE}"),
        ("A message at the terminal", "{adapters.terminal.pipe.MAX_CHARACTERS} characters"),
    ],
    "Learning": [
        (
            "Drafts",
            "One at a time in a thread, and {learning.commands.MAX_AN_HOUR} an hour in a workspace. Each waits for {learning.kind.KEPT_OPEN}",
        ),
        (
            "What a draft is drawn from",
            "The latest {learning.reading.MAX_MESSAGES} messages or {learning.preparing.MAX_THREAD_CHARACTERS} characters, and a hint of {learning.commands.MAX_HINT}",
        ),
        (
            "A draft",
            "{learning.drafting.MAX_CHARACTERS} characters. It replaces up to {learning.drafting.MAX_REPLACED}, in a skill of up to {learning.drafting.MAX_SKILL_CHARACTERS}",
        ),
        (
            "Lessons",
            "{learning.commands.MAX_LESSONS} in a workspace. `/learned` lists the latest {learning.listing.LISTED}",
        ),
        ("Files in `evals/` that `/learn` runs", "{learning.trial.MAX_CASES}. With more, it declines"),
    ],
    "From chat": [
        (
            "A case from `/eval save`",
            "{evals.exchange.MESSAGE_CHARACTERS} characters of the request, {evals.exchange.EARLIER_CHARACTERS} of earlier messages and {evals.exchange.RESULT_CHARACTERS} of results. {evals.exchange.MAX_CALLS} calls, {evals.scrubbing.MAX_PEOPLE} people, and a sentence of {evals.save.MAX_SENTENCE} characters",
        ),
        ("A case that is saved in a shared channel", "{evals.save.MAX_PRIVATE_CHARACTERS} characters"),
        ("A page of `/trace prompt`", "{ops.telemetry.command.PAGE_CHARACTERS} characters"),
    ],
    "Slack": [
        (
            "Streams",
            "20 new ones a minute, each for {adapters.slack.sender._STREAM_SECONDS:seconds}. Then an edit every {adapters.slack.sender._EDIT_SECONDS:seconds}, while half of the minute's edits are left",
        ),
        (
            "Catching up",
            "About 5,000 messages of a channel or thread. Replies and deletions in threads that began up to 14 days before the gap. Edited replies only where the thread also gained a person's reply, or lost one",
        ),
        ("Home", "{ops.dashboard.sections._SHOWN} entries of each kind"),
        ("The copy that Ask an agent sends to a DM", "About 2,500 bytes"),
        ("Gateways in Socket Mode", "10"),
    ],
    "Discord": [
        (
            "An answer",
            "2,000 characters a message, and an edit every {adapters.discord.sender._EDIT_SECONDS:seconds}. A table of up to 60 characters across stays aligned",
        ),
        ("Joining a thread", "Its last 200 messages are read"),
        (
            "Catching up",
            "1,000 messages of each channel and active thread, and the 200 DMs used last. Edits and deletions from the day before the outage",
        ),
        ("A file from an agent", "10 MB"),
        ("Commands", "100"),
        (
            "A form",
            "30 fields, five at a time. Before its last page an answer holds 1,000 characters, or 190 in the longest forms",
        ),
        (
            "Sessions",
            "Past 500 of Discord's 1,000 a day, the rest are spread over the day, and `/readyz` fails meanwhile. A silent socket is replaced within {adapters.discord.gateway._SILENT_SECONDS:seconds}",
        ),
        ("Servers", "2,500, on one shard"),
    ],
    "Models": [
        (
            "Retries",
            "Three, over about 3 s. `Retry-After` is waited out for {models.client._PATIENCE_SECONDS:seconds} in all, or {models.client._PATIENCE_WITH_FALLBACK_SECONDS:seconds} with a fallback",
        ),
        ("Silence", "300 s"),
        ("An answer without `max_tokens`", "The server's limit, or 16,000 tokens for Anthropic"),
        (
            "The demo and Watchbill's own Ollama",
            "A context of {models.options.LOCAL_CONTEXT_TOKENS} tokens. The demo's answers stop at 512",
        ),
    ],
    "Tool calls": [
        (
            "Arguments",
            "{engine.tools.arguments.MAX_CHARACTERS} characters, {engine.tools.arguments.MAX_DEPTH} levels. Over {safety.approvals.render.CARD_CHARACTERS} characters, a card sends them as a file",
        ),
        (
            "Arguments that are checked for danger",
            "{safety.danger.findings.MOST_CHARACTERS} characters, {safety.danger.findings.MOST_SHELL_CHARACTERS} of shell, or {safety.danger.findings.MOST_CPU_SECONDS:seconds} to read. Past that, the call asks",
        ),
        (
            "Tools in a request",
            "{engine.tools.toolbox.MAX_SHOWN}. Of more than {engine.tools.toolbox._ALL_FIT}, at most {engine.tools.toolbox._SHOWN_AT_FIRST} are shown before a search",
        ),
        (
            "`find_tools`",
            "For more than {engine.tools.toolbox.MAX_LOADED_BY_GROUP} deferred tools. {memory.recall.tool_search.MAX_HITS} hits for a query of {memory.recall.tool_search._QUERY_CHARACTERS} characters. It waits {memory.recall.tool_search.EMBEDDING_SECONDS:seconds} for embeddings, and then goes by words",
        ),
        (
            "Results that a turn keeps in its prompt",
            "{engine.agents.making_room.RESULT_CHARACTERS} characters besides the last step's, and more in proportion as `limits.tokens` is raised",
        ),
        ("Reads side by side", "{engine.tools.calls.MAX_PARALLEL}"),
        ("Repeats that end a turn", "The same call five times in a row, or three times with the same result"),
        (
            "An approval",
            "Reminds at half and nine tenths of its time. Once given, it waits two minutes for a tool that is away",
        ),
        (
            "Output shown to the model",
            "{content.artifacts.previews.PREVIEW_CHARACTERS} characters from its start and end, or {content.artifacts.previews.WHOLE_CHARACTERS} for an agent without the group `artifacts`",
        ),
        (
            "A hook",
            "60 s by default, and 3,600 at most. {safety.hooks.process.MAX_OUTPUT_BYTES:bytes} of each stream is read, {safety.hooks.verdict.MAX_CONTEXT_CHARACTERS} characters become context, and {safety.hooks.events.MAX_REASON_CHARACTERS} a reason",
        ),
        (
            "The audit",
            "{safety.audit.entries.DETAILS_CHARACTERS} characters of details. `/audit` shows {safety.audit.commands.MOST_ENTRIES} entries",
        ),
    ],
    "MCP": [
        (
            "A server",
            "{mcp.catalog.MAX_TOOLS} tools, {mcp.session.MAX_PAGES} pages, {mcp.catalog.MAX_INSTRUCTIONS} characters of instructions",
        ),
        (
            "A tool",
            "A name of {mcp.tool_names.MAX_LENGTH} characters, and a schema of {mcp.schemas.MAX_PARTS} parts and {mcp.schemas.MAX_DEPTH} levels",
        ),
        (
            "A result",
            "{mcp.calls.MAX_RESULT_CHARACTERS} characters, and {mcp.results.MAX_IMAGES} PNG, JPEG, GIF or WebP images of 3.75 MB. {mcp.session.MAX_EVENT_BYTES:bytes} to an SSE event",
        ),
        (
            "Starting",
            "Turns wait for {mcp.service.FIRST_WAIT_SECONDS:seconds}. Pauses between tries grow from {mcp.connection.FIRST_PAUSE_SECONDS:seconds} to {mcp.connection.LONGEST_PAUSE_SECONDS:seconds}",
        ),
        (
            "After a time-out",
            "A server that cannot list its tools within {mcp.session.LIST_SECONDS:seconds} is restarted",
        ),
        (
            "A question, a sign-in link, a person's idle connection",
            "{mcp.elicitation.ANSWER_SECONDS:seconds}, {mcp.oauth.LINK_SECONDS:seconds}, {mcp.pool.IDLE_SECONDS:seconds}",
        ),
        ("A server's log", "{mcp.process.MAX_LOG_BYTES:bytes}, and one older file"),
    ],
    "Sandbox": [
        (
            "A command",
            "120 s, or 1,800 s if the agent asks. {coding.sandbox.process.OUTPUT_BYTES:bytes} of output is kept, from its start and end, and it is stopped at 100 MB",
        ),
        (
            "A background shell",
            "{coding.shells.shell.MAX_SECONDS:seconds}, its last {coding.shells.store.TAIL_CHARACTERS} characters, and {coding.shells.tools.MAX_RUNNING} in a workspace. `/shells` stays current for five minutes",
        ),
        (
            "File tools",
            "Text of {coding.workdir.folder.TEXT_BYTES:bytes}, and {coding.workdir.read_tools._SENT_BYTES:bytes} for `post_file`",
        ),
        ("Forbidden files that are covered", "{coding.workdir.workdirs._MAX_MASKS}"),
        ("A language server", "{coding.workdir.navigation._SECONDS:seconds} for each question"),
        (
            "`/security-review`'s search for secrets",
            "{coding.security_review.files._MAX_BYTES:bytes} in all, without the history, `node_modules` and virtual environments",
        ),
    ],
    "Documents": [
        (
            "A file or download",
            "{content.parsers.formats.MAX_BYTES:bytes}, {content.parsers.formats.MAX_UNPACKED_BYTES:bytes} unpacked, {content.parsers.formats.MAX_CHARACTERS} characters of text",
        ),
        (
            "A picture",
            "{content.parsers.formats.MAX_PIXELS} pixels. The model gets the first frame, at most 1,568 a side",
        ),
        (
            "Parsing",
            "{content.parsers.formats.MAX_SECONDS:seconds} and {content.parsers.formats.MAX_MEMORY_BYTES:bytes}, three files at a time in each process, and three more for `read_file`",
        ),
        (
            "An upload for code",
            "{content.parsers.formats.MAX_ORIGINAL_BYTES:bytes}. A table of over {content.artifacts.uploads.MAX_CELLS_AS_TEXT} cells is only profiled, and sheets past {content.artifacts.table_previews.MAX_CHARACTERS} characters of profile are only named",
        ),
        ("Earlier uploads that a turn fetches", "{engine.agents.requests.MAX_EARLIER_FILES}"),
        (
            "A table whose totals rows are found by adding up",
            "{content.parsers.profiles.totals.MAX_SUMMED_CELLS} cells",
        ),
        ("Wrong passwords", "{content.artifacts.passwords.MAX_TRIES}"),
        ("A fetch", "{content.web.fetch.MAX_SECONDS:seconds}, {content.web.fetch.MAX_REDIRECTS} redirects"),
        ("A web search", "{content.web.tools._HITS} results"),
        (
            "`read_artifact`",
            "{content.artifacts.previews.PREVIEW_CHARACTERS} characters, or {content.artifacts.previews._MATCHES} places of a phrase",
        ),
        ("Finding an artifact", "All by name and source, and the newest 200 by their text"),
    ],
    "Memory": [
        (
            "A fact",
            "{memory.fact_store.MOST_CHARACTERS} characters. `/memory list` shows 30, and `/memory search` 10",
        ),
        ("Working memory, a profile", "4,000 and 1,000 characters"),
        (
            "Goals, to-do items or a plan's steps",
            "{memory.checklist.MOST_OPEN} open, of {memory.checklist.MOST_CHARACTERS} characters",
        ),
        (
            "A dream",
            "Messages of the last 30 days, {memory.dream_store._MESSAGES_AT_ONCE} to a model call and {memory.dream._MOST_CALLS} calls, against the channel's newest {memory.dream_store._KNOWN_FACTS} facts",
        ),
        (
            "History",
            "It is summarised past 60% of `context_tokens`, down to 30%. If unset, that is "
            "{memory.writer.USUAL_CONTEXT_TOKENS}, or {models.options.LOCAL_CONTEXT_TOKENS} for a `local:` model",
        ),
        (
            "What a turn recalls",
            "300 bytes for each of `top_k` and 2,400 at least, 500 characters of one message, four facts and two pieces of documents",
        ),
        (
            "A query",
            "24 words, each followed through its newest 140 to 1,000 messages. The newest {memory.recall.search_store.EXACT_VECTORS} vectors are all compared",
        ),
        (
            "Embedding a query",
            "Four at a time, within {memory.recall.embedding._QUERY_SECONDS:seconds}. Otherwise it goes by words alone",
        ),
        (
            "A document",
            "{memory.knowledge.chunks.MAX_CHARACTERS} characters, in pieces of {memory.knowledge.chunks.CHUNK_CHARACTERS}",
        ),
        (
            "Documents in a turn",
            "{memory.recall.documents.MOST_DOCUMENTS}, in {memory.recall.documents.ALL_BYTES} bytes. One is given whole up to {memory.recall.documents.ONE_BYTES} bytes",
        ),
        (
            "A source of knowledge",
            "{engine.knowledge_sources.MAX_DOCUMENTS} documents, {memory.knowledge.site.MAX_SITEMAPS} sitemaps, and {memory.knowledge.git.MAX_SECONDS:seconds} for git or a plugin",
        ),
        ("`/questions`", "The newest {helpdesk.gaps.MOST_QUESTIONS}"),
        (
            "A Slack export",
            "{adapters.slack_export.archive.MAX_FILE_BYTES:bytes} a file, unpacking to {adapters.slack_export.archive._MAX_RATIO} times its size",
        ),
    ],
    "Triggers": [
        (
            "Links on an alert's card",
            "{automation.triggers.alert_links.MAX_LINKS}, of {automation.triggers.alert_links.MAX_LINK_CHARACTERS} characters each",
        ),
        (
            "In a workspace",
            "{workspaces.sections.triggers.MAX_TRIGGERS} in YAML, and as many from chat, with {automation.triggers.tool.MAX_PER_PERSON} for each person",
        ),
        (
            "A webhook",
            "{automation.triggers.webhooks.MAX_BYTES:bytes} or 413, and {automation.triggers.webhooks.MAX_QUEUED} that wait or 503. The model is shown {automation.triggers.events.DATA_CHARACTERS} characters of an event at once, and can read on",
        ),
        (
            "Messages",
            "A pattern of 300 characters, on a message's first {automation.triggers.message_matching._SEARCHED_CHARACTERS}",
        ),
        (
            "Work of one trigger",
            "One event at a time, except alerts. If more than {automation.triggers.events.MAX_SEPARATE} queue, an agent gets up to {automation.triggers.events.BATCH_EVENTS} at once, each whole. All triggers together use a sixteenth of a worker's slots",
        ),
        ("An outage", "A firing waits about an hour for the model, and a day for the platform"),
        (
            "A source that fails",
            "It is tried after 1, 2, 4 and 8 minutes, then every 10. Failure {automation.triggers.failures.MAX_FAILURES} pings, and {automation.triggers.failures.MAX_FAILED_LOOKS} pause it. A refused password or address pauses it at the ping",
        ),
        (
            "A poll",
            "{automation.triggers.polling.LOOK_SECONDS:seconds}. It takes {automation.sources.text.MAX_EXCERPTS} mails or files, and polls again for the rest. Each gives up to {automation.sources.text.EXCERPT_CHARACTERS} characters of text, within {automation.sources.text._READING_SECONDS:seconds}",
        ),
        (
            "`files`",
            "Every 30 s. {automation.sources.files.MAX_FILES} files among {automation.sources.folders.MAX_ENTRIES} entries, {automation.sources.folders.MAX_DEPTH} folders deep. A file that is too large fires without its text",
        ),
        (
            "`mail`",
            "Every minute. {automation.sources.mail_text.MAX_TEXT_BYTES:bytes} of text and {automation.sources.imap.MAX_PARTS} parts of each",
        ),
        (
            "`calendar`",
            "Every 5 minutes, and when an event is due. `before` up to {automation.sources.calendar.MAX_BEFORE}, 1,000 occurrences within that and {automation.sources.calendar._AHEAD_SECONDS:seconds} more, and {automation.sources.ical.SERIES_SECONDS:seconds} to expand a series",
        ),
    ],
    "Workflows and delegation": [
        (
            "A workflow",
            "{workspaces.workflows.MAX_STEPS} steps and {workspaces.workflows.MAX_INPUTS} inputs. Its closing message holds {automation.workflows.render._RESULT_CHARACTERS} characters, and its history {automation.workflows.commands.MAX_LAST} runs",
        ),
        (
            "A step's retries",
            "10, after pauses that double from 2 s to {automation.workflows.kind._MAX_PAUSE_SECONDS:seconds}",
        ),
        ("A step's result or a sub-agent's report", "{delegation.reports.REPORT_CHARACTERS} characters"),
        (
            "An input",
            "{workspaces.workflow_inputs.MAX_CHOICES} choices, or a number of {workspaces.workflow_inputs.MAX_DIGITS} digits",
        ),
        (
            "A lock",
            "A name of {workspaces.workflows.LOCK_CHARACTERS} characters, and {automation.workflows.locks.MAX_QUEUED} runs. {automation.workflows.lock_commands.MAX_FREEZES} freezes in a workspace, each with a reason of {automation.workflows.lock_commands.MAX_REASON} characters",
        ),
        ("A batch of sub-agents", "{delegation.tools.MAX_BATCH}"),
        (
            "A debate",
            "{delegation.debate._MAX_SPEAKERS} agents, for 2 rounds or up to {delegation.debate.MAX_ROUNDS}",
        ),
        (
            "A message between workspaces",
            "{delegation.teams.tools.MAX_HOPS} hops. The sender waits {delegation.teams.tools.WAIT_SECONDS:seconds} by default",
        ),
        ("A plan", "{delegation.plans.plan.MOST_PLAN_CHARACTERS} characters, or 3,000 in Slack's form"),
        ("A goal", "{delegation.plans.goal.MOST_ROUNDS} rounds. The judge reads the last 40 calls"),
    ],
    "Evals": [
        ("A workspace's cases", "{evals.loading.MAX_CASES}"),
        (
            "A case",
            "{evals.case.MAX_EARLIER} earlier messages. {evals.case.MAX_FILES} files a message, of {evals.loading.MAX_FILE_BYTES:bytes} each",
        ),
        (
            "What the judge reads",
            "{evals.judge._CHARACTERS} characters of the thread, and as many of the answer",
        ),
    ],
    "Review gate": [
        (
            "Input",
            "A diff of {coding.review.pinned_change.DIFF_CHARACTERS} characters, a query of {coding.review.query.MAX_BYTES:bytes}, {coding.review.query.MAX_FINDINGS} findings in a report",
        ),
        (
            "Fixes",
            "{coding.review.fix_plan.MAX_FIXES}, in UTF-8 files of {coding.review.worktree.FILE_BYTES:bytes}, up to two lines from the finding's. Tests get {coding.review.worktree.TEST_SECONDS:seconds}",
        ),
    ],
    "Plugins": [
        (
            "Time",
            "{plugins.workspace_plugins.LOAD_SECONDS:seconds} to import, {plugins.commands.COMMAND_SECONDS:seconds} for a command, {plugins.sources.LOOK_SECONDS:seconds} for a source, {plugins.memory.TURN_SECONDS:seconds} to recall. An approved call waits about 90 s for a tool that is gone",
        ),
        ("A page", "{plugins.pages.plugin.MAX_CHARACTERS} characters, for 7 days or up to 90"),
    ],
    "The console": [
        (
            "The overview, and `/usage`",
            "A period of {ops.figures.periods.MAX_DAYS} days. The {adapters.console.pages.overview.MAX_GROUPS} costliest groups, and {ops.usage.MAX_ROWS} in chat",
        ),
        (
            "Runs",
            "{ops.run_list.export.MAX_ROWS} in a CSV file. A search has {ops.run_list.words.MAX_TERMS} words, and reads the newest {ops.run_list.words.MAX_MATCHES} messages that have them. {ops.run_list.detail.MAX_CHARACTERS} characters of a message or result",
        ),
        (
            "Signing in",
            "A link lasts {ops.console.sign_ins.LINK_LASTS} and a sign-in {ops.console.sign_ins.SIGN_IN_LASTS}. A person keeps the newest {ops.console.sign_ins.MOST_PER_PERSON} of each",
        ),
        (
            "One person, on one gateway",
            "{adapters.console.guards.REQUESTS_PER_MINUTE} requests and {adapters.console.guards.ACTIONS_PER_MINUTE} actions a minute",
        ),
        (
            "A request",
            "{adapters.console.visit.MAX_TEXT} characters in a filter, and {adapters.console.guards.MAX_FORM_BYTES:bytes} in a form. The platform gets {ops.viewer.PLATFORM_SECONDS:seconds} to say who may read its channels",
        ),
        (
            "A list",
            "{adapters.console.paging.ROWS} rows a page. Cards, grants and memory have up to {adapters.console.paging.MAX_PAGES} pages, and a search of memory uses its first {chat.reach_store.MAX_WORDS} words",
        ),
    ],
    "Processes": [
        (
            "A run",
            "It is given up after {runs.worker.MAX_CRASHES} deaths of its worker, or a day without its platform",
        ),
        (
            "An outline",
            "{ops.telemetry.outline.MAX_STEPS} steps of a run, {ops.store.MAX_RUNS} runs, and {ops.telemetry.command.MAX_LINES} lines in chat",
        ),
        (
            "Metrics",
            "{ops.telemetry.metrics.MAX_MODELS} models, and further ones are `other`. PostgreSQL gets {ops.telemetry.metrics._PATIENCE_SECONDS:seconds} to answer a scrape",
        ),
        (
            "A platform at the start",
            "{adapters.connection._PATIENCE_SECONDS:seconds}, and then tries up to {adapters.connection._MAX_PAUSE_SECONDS:seconds} apart",
        ),
        (
            "The embedded servers",
            "200 connections to PostgreSQL, 120 s to start, 30 s to stop, and logs of 5 MB",
        ),
        ("A backup", "Files up to 200 folders deep"),
    ],
}
SIZES = [(2**30, "GiB"), (2**20, "MiB"), (10**6, "MB"), (2**10, "KiB")]
TIMES = [(86400, "d"), (3600, "h"), (60, "min")]


def written(match):
    module, _, name = match[1].rpartition(".")
    package = module if module.startswith(("adapters", "bot")) else f"core.{module}"
    value, unit = getattr(import_module(package), name), match[2]
    if isinstance(value, timedelta):
        value, unit = value.total_seconds(), "seconds"
    if unit is None:
        return f"{value:,}"
    larger, smallest = (SIZES, "bytes") if unit == "bytes" else (TIMES, "s")
    size, word = next(((size, word) for size, word in larger if value % size == 0), (1, smallest))
    return f"{value / size:g} {word}"


def limits():
    for area, rows in LIMITS.items():
        for index, (what, limit) in enumerate(rows):
            yield ["" if index else f"**{area}**", what, re.sub(r"\{([\w.]+)(?::(\w+))?\}", written, limit)]
