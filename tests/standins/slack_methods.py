"""The stand-in's Web API methods: `chat.postMessage` is `_chat_postMessage`, and so on."""

import base64
import time

from tests.standins import slack_rules as rules
from tests.standins.slack_delivery import Delivery
from tests.standins.slack_rules import HISTORY, READ, Refusal, SlackError, require
from tests.standins.slack_workspace import File, Message, View

KINDS = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}


def flag(args, name):
    return args.get(name) in (True, "1", "true")


def found(items, key, error):
    if key not in items:
        raise SlackError(error)
    return items[key]


def _is_rich(blocks):
    return any(block["type"] in ("rich_text", "markdown") for block in blocks)


class Methods(Delivery):
    def __init__(self, scopes, events):
        super().__init__(scopes, events)
        self.drop_metadata = False
        self.keeps_rich_text = False  # reported of Slack, but not documented
        self.stream_seconds = 300
        self.page_size = 1000  # Slack may return fewer items than were asked for
        self._triggers = {}

    def _channel(self, id, scopes=None, member=True):
        channel = found(self.channels, id, "channel_not_found")
        inside = self.bot_user_id in channel.members
        if not inside and channel.kind != "channel":
            raise SlackError("channel_not_found")
        if scopes:
            self._need_scope(scopes[channel.kind])
        if member and not inside:
            raise SlackError("not_in_channel")
        return channel

    def _message(self, channel, ts):
        message = found(self._channel(channel).messages, ts, "message_not_found")
        message.streaming &= time.monotonic() < message.stream_ends
        return message

    def _own_message(self, args, error):
        message = self._message(args["channel"], args["ts"])
        require(message.user == self.bot_user_id, error)
        return message

    def _dm(self, user):
        found(self.users, user, "user_not_found")
        for channel in self.channels.values():
            if channel.kind == "im" and user in channel.members:
                return channel
        self.add_channel("D" + user[1:], self.users[user]["name"], im=True, members=[user])
        return self.channels["D" + user[1:]]

    def _page(self, args, key, items, default=100):
        try:
            start = int(base64.b64decode(args.get("cursor") or "MA==").removeprefix(b"next:"))
        except ValueError:
            raise Refusal("invalid_cursor") from None
        end = start + min(int(args.get("limit") or default), self.page_size)
        cursor = base64.b64encode(b"next:%d" % end).decode() if end < len(items) else ""
        return {key: items[start:end], "has_more": bool(cursor), "response_metadata": {"next_cursor": cursor}}

    def _sent(self, message, args):
        if args.get("metadata") and not self.drop_metadata:
            message.metadata = args["metadata"]
        pings = rules.pings(message.data["text"], message.blocks, flag(args, "link_names"))
        self.pings += [ping for ping in dict.fromkeys(pings) if ping not in message.pinged]
        message.pinged.update(pings)
        return {"channel": message.channel, "ts": message.ts}

    def _auth_test(self, args):
        ids = {"team_id": self.team_id, "user_id": self.bot_user_id, "bot_id": self.bot_id}
        ids["is_enterprise_install"] = self.is_org_wide
        ids |= {"enterprise_id": self.enterprise_id} if self.enterprise_id else {}
        return ids | {"url": f"{self.url}/", "team": "Stand-in", "user": "watchbill"}

    def _apps_connections_open(self, args):
        self._tickets.add(ticket := self._new_id("ticket-"))
        return {"url": f"{self.url.replace('http', 'ws')}/socket/{ticket}"}

    def _chat_postMessage(self, args):
        target = args["channel"]
        channel = self._dm(target) if target in self.users else self._channel(target)
        text, blocks = rules.content(args)
        fields = {"text": text[:40_000]} | ({"blocks": blocks} if blocks else {})
        if args.get("attachments"):
            fields["attachments"] = args["attachments"]
        message = self._store_as(args, channel, fields)
        return self._sent(message, args) | {"message": message.data}

    def _store_as(self, args, channel, fields):
        """A message under another name comes back as a bot's, with no user."""
        message = self._store(channel, self.bot_user_id, args.get("thread_ts"), fields)
        if args.get("username"):
            self._need_scope("chat:write.customize")
            del message.data["user"]
            message.data |= {"subtype": "bot_message", "username": args["username"]}
        self._announce(message)
        return message

    def _chat_update(self, args):
        message = self._own_message(args, "cant_update_message")
        if message.streaming:
            raise SlackError("streaming_state_conflict")
        require(len((args.get("text") or "").encode()) <= 4000, "msg_too_long", "more than 4,000 bytes")
        text, blocks = rules.content(args)
        if self.keeps_rich_text and _is_rich(message.blocks) and not _is_rich(blocks):
            raise SlackError("block_mismatch")
        message.tasks = {}
        edited = {"user": self.bot_user_id, "ts": self._new_ts()}
        self._rewrite(message, {"text": text, "blocks": blocks, "edited": edited})
        return self._sent(message, args) | {"message": message.data}

    def _chat_delete(self, args):
        self._remove(self._own_message(args, "cant_delete_message"))
        return {"channel": args["channel"], "ts": args["ts"]}

    def _chat_postEphemeral(self, args):
        if args["user"] not in self._channel(args["channel"]).members:
            raise SlackError("user_not_in_channel")
        return {"message_ts": self._whisper(args["channel"], args["user"], args).ts}

    def _whisper(self, channel, user, args):
        text, blocks = rules.content(args)
        data = {"ts": self._new_ts(), "text": text, "blocks": blocks, "thread_ts": args.get("thread_ts")}
        is_hidden = data["thread_ts"] and not self.channels[channel].threads.get(data["thread_ts"])
        message = Message(channel, user, data, ephemeral=True)
        (self.hidden_ephemerals if is_hidden else self.ephemerals).append(message)
        self._changed()
        return message

    def _chat_getPermalink(self, args):
        message = self._message(args["channel"], args["message_ts"])
        link = f"{self.url}/archives/{message.channel}/p{message.ts.replace('.', '')}"
        return {"channel": message.channel, "permalink": link}

    def _grown(self, data, chunks):
        """A stream's text and blocks with these chunks added."""
        text, blocks = data.get("text", ""), list(data.get("blocks", ()))
        for chunk in chunks:
            if chunk["type"] == "blocks":
                blocks += chunk["blocks"]
            elif chunk["type"] == "markdown_text" and chunk["text"]:
                text += chunk["text"]
                before = blocks.pop()["text"] if blocks and blocks[-1]["type"] == "markdown" else ""
                blocks.append({"type": "markdown", "text": before + chunk["text"]})
        require(rules.size(text) <= rules.MARKDOWN_CHARS, "msg_too_long", "the whole stream is too long")
        return {"text": text, "blocks": blocks}

    def _streamed(self, message, chunks, args):
        message.tasks |= {chunk["id"]: chunk for chunk in chunks if chunk["type"] == "task_update"}
        return self._sent(message, args)

    def _live_stream(self, args):
        message = self._own_message(args, "message_not_owned_by_app")
        if not message.streaming:
            raise SlackError(
                "stopped_by_user" if message.stopped_by_user else "message_not_in_streaming_state"
            )
        return message

    def _chat_startStream(self, args):
        channel = self._channel(args["channel"])
        require(args.get("thread_ts"), "invalid_arguments", "a stream needs thread_ts")
        found(channel.messages, args["thread_ts"], "invalid_thread_ts")
        if channel.kind != "im":
            require(args.get("recipient_team_id"), "missing_recipient_team_id")
            require(args.get("recipient_user_id"), "missing_recipient_user_id")
            recipient = found(self.users, args["recipient_user_id"], "user_not_found")
            require(recipient["team_id"] == args["recipient_team_id"], "user_not_found", "not in that team")
        require(args.get("task_display_mode", "plan") in ("plan", "timeline"), "invalid_arguments")
        chunks = rules.stream_chunks(args)
        message = self._store_as(args, channel, self._grown({}, chunks))
        message.streaming, message.stream_ends = True, time.monotonic() + self.stream_seconds
        self._set_session(channel.id, args["thread_ts"], "processing")
        return self._streamed(message, chunks, {})  # only the closing call takes metadata

    def _chat_appendStream(self, args):
        message, chunks = self._live_stream(args), rules.stream_chunks(args)
        require(chunks, "no_text")
        message.data = message.data | self._grown(message.data, chunks)
        return self._streamed(message, chunks, {})

    def _chat_stopStream(self, args):
        message, chunks = self._live_stream(args), rules.stream_chunks(args)
        fields = self._grown(message.data, chunks)
        rules.check_blocks(closing := args.get("blocks") or [])
        fields["blocks"] += closing
        rules.check_blocks(fields["blocks"])
        message.streaming = False
        self._set_session(message.channel, message.thread_ts, args.get("session_status", "active"))
        self._rewrite(message, fields)
        return self._streamed(message, chunks, args) | {"message": message.data}

    def _assistant_threads_setStatus(self, args):
        found(self._channel(args["channel_id"]).messages, args["thread_ts"], "invalid_thread_ts")
        require(len(args.get("loading_messages") or ()) <= 10, "invalid_arguments", "loading_messages")
        self.statuses.append((args["channel_id"], args["thread_ts"], args["status"]))

    def _set_session(self, channel, thread_ts, status, title=None, username=None):
        """Only an agent app has sessions. A title counts only when the session is made."""
        if "assistant:write" in self.scopes:
            session = self.sessions.setdefault((channel, thread_ts), {"title": title, "username": None})
            session |= {"status": status, "username": username or session["username"]}

    def _agents_sessions_setStatus(self, args):
        require("assistant:write" in self.scopes, "not_agent_app")
        require(args["status"] in ("active", "processing", "suspended", "closed"), "invalid_status")
        require(args.get("thread_ts"), "thread_ts_required")
        require(len(args.get("title", "")) <= 200, "invalid_arguments", "title")
        if args.get("username"):
            self._need_scope("chat:write.customize")
        channel = self._channel(args["channel_id"]).id
        self._set_session(channel, args["thread_ts"], args["status"], args.get("title"), args.get("username"))
        if not self._subscribed({"type": "agent_session_stopped"}):
            return {"warning": "missing_agent_session_stopped_event_subscription"}
        return None

    def _assistant_threads_setSuggestedPrompts(self, args):
        prompts = args["prompts"]
        require(
            len(prompts) <= 4 and all(p.keys() == {"title", "message"} for p in prompts), "invalid_arguments"
        )
        self.suggested[self._channel(args["channel_id"]).id] = [prompt["message"] for prompt in prompts]

    def _auth_teams_list(self, args):
        return self._page(args, "teams", [{"id": self.team_id, "name": "Stand-in"}])

    def _need_team(self, args):
        require(args.get("team_id") or not self.is_org_wide, "missing_argument", "team_id")

    def _files_delete(self, args):
        found(self.files, args["file"], "file_not_found")
        file = self.files.pop(args["file"])
        for message in list(self.channels[file.channel].messages.values()):
            if [shared["id"] for shared in message.data.get("files", ())] == [file.id]:
                self._remove(message)

    def _reactions_add(self, args):
        data = self._message(args["channel"], args["timestamp"]).data
        reaction = {"name": args["name"], "users": [self.bot_user_id], "count": 1}
        if reaction in data.setdefault("reactions", []):
            raise SlackError("already_reacted")
        data["reactions"].append(reaction)

    def _reactions_remove(self, args):
        data = self._message(args.get("channel"), args.get("timestamp")).data
        reactions = {reaction["name"]: reaction for reaction in data.get("reactions", ())}
        reaction = found(reactions, args["name"], "no_reaction")
        data["reactions"].remove(reaction)

    def _channel_json(self, channel):
        info = {"id": channel.id, "is_im": channel.kind == "im", "is_archived": False}
        info |= {"is_ext_shared": channel.shared, "is_shared": channel.shared}
        if channel.kind == "im":
            return info | {"user": channel.members[0]}
        teams = channel.teams or [self.team_id]
        return info | {
            "context_team_id": teams[0],
            "shared_team_ids": teams,
            "is_org_shared": len(teams) > 1,
            "name": channel.name,
            "topic": {"value": channel.topic},
            "is_channel": channel.kind != "mpim",
            "is_mpim": channel.kind == "mpim",
            "is_private": channel.kind != "channel",
            "is_member": self.bot_user_id in channel.members,
        }

    def _conversations_info(self, args):
        return {"channel": self._channel_json(self._channel(args["channel"], READ, member=False))}

    def _conversations_members(self, args):
        return self._page(args, "members", self._channel(args["channel"], READ, member=False).members)

    def _conversations_open(self, args):
        self._need_scope("im:write")
        require(args.get("users"), "users_list_not_supplied")
        return {"channel": {"id": self._dm(args["users"]).id}}

    def _conversations_list(self, args, member=None):
        self._need_team(args)
        kinds = [KINDS.get(name) for name in args.get("types", "public_channel").split(",")]
        require(None not in kinds, "invalid_types")
        for kind in kinds:
            self._need_scope(READ[kind])
        channels = [
            self._channel_json(channel)
            for channel in self.channels.values()
            if channel.kind in kinds
            and (channel.kind == "channel" or self.bot_user_id in channel.members)
            and (member is None or member in channel.members)
        ]
        return self._page(args, "channels", channels)

    def _users_conversations(self, args):
        return self._conversations_list(args, args.get("user", self.bot_user_id))

    def _read(self, args, channel, messages, default, root=None):
        oldest, latest = float(args.get("oldest") or 0), float(args.get("latest") or "inf")
        edges = (oldest, latest) if flag(args, "inclusive") else ()
        messages = [m for m in messages if oldest < float(m.ts) < latest or float(m.ts) in edges]
        # A thread's root comes first, whatever the range.
        page = self._page(args, "messages", [root, *messages] if root else messages, default)
        return page | {"messages": [self._message_json(channel, m, args) for m in page["messages"]]}

    def _message_json(self, channel, message, args):
        data = dict(message.data)
        if replies := channel.threads.get(message.ts):
            data |= {"reply_count": len(replies), "latest_reply": replies[-1].ts}
            data["reply_users"] = list(dict.fromkeys(m.user or m.data["bot_id"] for m in replies))[:5]
        if message.metadata and flag(args, "include_all_metadata"):
            data["metadata"] = message.metadata
        return data

    def _conversations_replies(self, args):
        channel = self._channel(args["channel"], HISTORY)
        root = found(channel.messages, args["ts"], "thread_not_found")
        return self._read(args, channel, channel.threads.get(root.ts, []), 1000, root)

    def _conversations_history(self, args):
        channel = self._channel(args["channel"], HISTORY)
        top = [
            message
            for message in reversed(channel.messages.values())
            if message.thread_ts in (None, message.ts) or message.data.get("subtype") == "thread_broadcast"
        ]
        return self._read(args, channel, top, 100)

    def _users_info(self, args):
        return {"user": found(self.users, args["user"], "user_not_found")}

    def _users_list(self, args):
        self._need_team(args)
        members = [user for user in self.users.values() if user["team_id"] == self.team_id]
        return self._page(args, "members", members, 1000)

    def _usergroups_users_list(self, args):
        self._need_team(args)
        return {"users": found(self.groups, args["usergroup"], "no_such_subteam")}

    def _view_json(self, view, kind, id=None):
        rules.check_view(view, kind)
        ids = {"id": id or self._new_id("V"), "team_id": self.team_id, "hash": self._new_ts()}
        return {"private_metadata": "", "callback_id": "", "state": {"values": {}}} | view | ids

    def _views_open(self, args):
        data = self._view_json(args["view"], "modal")
        require(args.get("trigger_id") in self._triggers, "invalid_trigger_id")
        trigger = self._triggers[args["trigger_id"]]
        require(not trigger.uses, "exchanged_trigger_id")
        if time.monotonic() - trigger.at > 3:
            raise SlackError("expired_trigger_id")
        trigger.uses += 1
        self.views.append(View(trigger.user, data))
        return {"view": data}

    def _views_update(self, args):
        view = found({view.data["id"]: view for view in self.views}, args.get("view_id"), "not_found")
        if args.get("hash", view.data["hash"]) != view.data["hash"]:
            raise SlackError("hash_conflict")
        view.data = self._view_json(args["view"], "modal", args["view_id"])
        return {"view": view.data}

    def _views_publish(self, args):
        found(self.users, args["user_id"], "user_not_found")
        self.homes[args["user_id"]] = view = View(args["user_id"], self._view_json(args["view"], "home"))
        return {"view": view.data}

    def _files_getUploadURLExternal(self, args):
        require(int(args["length"]) > 0, "invalid_arguments", "the file is empty")
        file = File(self._new_id("F"), args["filename"], int(args["length"]))
        self.files[file.id] = file
        return {"file_id": file.id, "upload_url": f"{self.url}/upload/{file.id}"}

    def _files_completeUploadExternal(self, args):
        channel = self._channel(args["channel_id"]) if args.get("channel_id") else None
        files = [found(self.files, entry.get("id"), "file_not_found") for entry in args["files"]]
        require(all(f.content is not None and not f.complete for f in files), "file_not_found")
        for file, entry in zip(files, args["files"], strict=True):
            file.title, file.complete = entry.get("title") or file.name, True
            file.channel, file.thread_ts = args.get("channel_id"), args.get("thread_ts")
        shared = {"files": [self._file_json(file) for file in files]}
        if channel:
            fields = shared | {"subtype": "file_share", "text": args.get("initial_comment", "")}
            message = self._store(channel, self.bot_user_id, args.get("thread_ts"), fields)
            self._announce(message)
            self._sent(message, {})
        return shared

    def _files_info(self, args):
        return {"file": self._file_json(found(self.files, args["file"], "file_not_found"))}
