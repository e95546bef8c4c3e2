"""The operations of Discord's REST API that the stand-in serves, each under its name in Discord's description."""

import time

from tests.standins import discord_rules as rules
from tests.standins import discord_world as w
from tests.standins.discord_world import APP, BOT, Refusal, Said

OPERATIONS = {}
EPHEMERAL, LOADING = 1 << 6, 1 << 7
MESSAGES = "/channels/{channel_id}/messages"
MESSAGE = MESSAGES + "/{message_id}"
WEBHOOK = "/webhooks/{webhook_id}/{webhook_token}"
CALLBACK = "/interactions/{interaction_id}/{interaction_token}/callback"
RESPONSES = {2: (4, 5, 9), 3: (4, 5, 6, 7, 9), 4: (8,), 5: (4, 5, 6, 7)}


def serves(method, route):
    return lambda handler: OPERATIONS.setdefault((method, route), handler)


def reach(d, channel_id, needs=0):
    if channel_id not in d.channels:
        raise Refusal(404, 10003, "Unknown Channel")
    if not d.held(channel_id) & w.VIEW:
        raise Refusal(403, 50001, "Missing Access")
    if needs & ~d.held(channel_id):
        raise Refusal(403, 50013, "Missing Permissions")
    return d.channels[channel_id]


def message_in(d, channel_id, message_id, needs=0):
    reach(d, channel_id, needs)
    if (said := d.messages.get(message_id)) is None or said.data["channel_id"] != channel_id:
        raise Refusal(404, 10008, "Unknown Message")
    return said


def joined(d, guild_id):
    if guild_id not in d.servers:
        raise Refusal(404, 10004, "Unknown Guild")
    return guild_id


def shown(body):
    return {key: body[key] for key in ("embeds", "components", "flags") if key in body}


@serves("GET", "/users/@me")
def me(d, call):
    return d.users[BOT]


@serves("GET", "/oauth2/applications/@me")
def application(d, call):
    about = {"id": APP, "name": "watchbill", "description": "", "icon": None, "verify_key": "0"}
    access = {"bot_public": False, "bot_require_code_grant": False, "owner": d.users[w.ALICE]}
    return about | access | {"flags": d.content_intent << 19, "interactions_endpoint_url": d.endpoint_url}


@serves("GET", "/gateway/bot")
def gateway(d, call):
    limit = {"total": 1000, "remaining": d.sessions_left, "reset_after": 86_400_000, "max_concurrency": 1}
    return {"url": d.socket_url, "shards": 1, "session_start_limit": limit}


@serves("GET", "/users/@me/guilds")
def my_guilds(d, call):
    limit, after = int(call.query.get("limit", 200)), int(call.query.get("after", 0))
    rules.require(1 <= limit <= 200, "limit")
    ids = sorted((server_id for server_id in d.servers if int(server_id) > after), key=int)[:limit]
    return [{"id": server_id, "name": d.servers[server_id]["name"]} for server_id in ids]


@serves("POST", "/users/@me/channels")
def open_dm(d, call):
    return d.channels[d.dm(call.body["recipient_id"])]


@serves("GET", "/users/{user_id}")
def user(d, call, user_id):
    if user_id not in d.users:
        raise Refusal(404, 10013, "Unknown User")
    return d.users[user_id]


@serves("GET", "/guilds/{guild_id}")
def guild(d, call, guild_id):
    return d.guild(joined(d, guild_id))


@serves("GET", "/guilds/{guild_id}/channels")
def guild_channels(d, call, guild_id):
    return [channel for channel in d.channels_of(joined(d, guild_id)) if not d.is_hidden(channel)]


@serves("GET", "/guilds/{guild_id}/threads/active")
def active_threads(d, call, guild_id):
    return {"threads": d.active_threads(joined(d, guild_id)), "members": []}


@serves("GET", "/guilds/{guild_id}/members/{user_id}")
def member(d, call, guild_id, user_id):
    return d.member(joined(d, guild_id), user_id)


@serves("GET", "/channels/{channel_id}")
def channel(d, call, channel_id):
    return reach(d, channel_id)


@serves("PATCH", "/channels/{channel_id}")
def change_thread(d, call, channel_id):
    thread = reach(d, channel_id, w.SEND_IN_THREADS)
    if "applied_tags" in call.body:
        # Any change but reopening takes Manage Threads, unless the thread is one's own.
        if thread["owner_id"] != w.BOT:
            reach(d, channel_id, w.MANAGE_THREADS)
        rules.require(len(call.body["applied_tags"]) <= 5, "a post has at most five tags")
        thread["applied_tags"] = call.body["applied_tags"]
    thread["thread_metadata"]["archived"] = call.body["archived"]
    return thread


@serves("DELETE", "/channels/{channel_id}")
def delete_thread(d, call, channel_id):
    d.delete_thread(reach(d, channel_id, w.MANAGE_THREADS)["id"])


@serves("POST", "/channels/{channel_id}/threads")
def post_in_forum(d, call, channel_id):
    forum, body, tags = reach(d, channel_id, w.SEND), call.body["message"], call.body.get("applied_tags", [])
    rules.require(forum["type"] == w.FORUM, "only posts in a forum are modelled")
    rules.sized(call.body["name"], 100, "name")
    rules.check_message(body, call.files)
    if forum.get("flags", 0) & w.REQUIRE_TAG and not tags:
        raise Refusal(400, 40067, "A tag is required to create a forum post in this channel")
    if any(tag["moderated"] and tag["id"] in tags for tag in forum.get("available_tags", ())):
        reach(d, channel_id, w.MANAGE_THREADS)
    post = d.add_thread(channel_id, call.body["name"], applied_tags=tags)
    d.announce(d.store(post, BOT, body.get("content", ""), None, call.files, post, **shown(body)))
    return d.channels[post]


@serves("GET", "/channels/{channel_id}/threads/archived/public")
def archived_threads(d, call, channel_id):
    threads = d.channels_of(reach(d, channel_id, w.HISTORY)["guild_id"], threads=True)
    ours = [t for t in threads if t["parent_id"] == channel_id and t["type"] == w.THREAD]
    return {
        "threads": [t for t in ours if t["thread_metadata"]["archived"]],
        "members": [],
        "has_more": False,
    }


@serves("GET", "/channels/{channel_id}/thread-members/{user_id}")
def thread_member(d, call, channel_id, user_id):
    if user_id not in reach(d, channel_id)["invited"]:
        raise Refusal(404, 10007, "Unknown Member")
    return {"id": channel_id, "user_id": user_id}


@serves("POST", "/channels/{channel_id}/typing")
def typing(d, call, channel_id):
    reach(d, channel_id)


@serves("GET", MESSAGES)
def history(d, call, channel_id):
    reach(d, channel_id)
    limit, query = int(call.query.get("limit", 50)), call.query
    rules.require(1 <= limit <= 100 and len(query.keys() & {"before", "after", "around"}) <= 1, "query")
    found = d.history(channel_id) if d.held(channel_id) & w.HISTORY else []
    if "after" in query:
        found = [said for said in found if int(said.id) > int(query["after"])][:limit]
    elif "around" in query:
        earlier = sum(int(said.id) < int(query["around"]) for said in found)
        found = found[max(earlier - limit // 2, 0) :][:limit]
    else:
        found = [said for said in found if int(said.id) < int(query.get("before", 2**64))][-limit:]
    return [d.fetched(said) for said in reversed(found)]


@serves("GET", MESSAGE)
def one_message(d, call, channel_id, message_id):
    return d.fetched(message_in(d, channel_id, message_id, w.HISTORY))


@serves("POST", MESSAGES)
def post(d, call, channel_id):
    body, where = call.body, reach(d, channel_id)
    reply_to = body.get("message_reference", {}).get("message_id")
    extras = w.EMBED * bool(body.get("embeds")) | w.ATTACH * bool(call.files) | w.HISTORY * bool(reply_to)
    reach(d, channel_id, extras | (w.SEND_IN_THREADS if "thread_metadata" in where else w.SEND))
    if where["type"] in (w.FORUM, w.CATEGORY):
        raise Refusal(400, 50008, "Cannot send messages in a non-text channel")
    if where["type"] == w.DM and where["recipients"][0]["id"] in d.closed_dms:
        raise Refusal(403, 50007, "Cannot send messages to this user")
    rules.check_message(body, call.files)
    if body.get("enforce_nonce") and body["nonce"] in d.nonces:
        return d.fetched(d.nonces[body["nonce"]])
    said = d.store(channel_id, BOT, body.get("content", ""), reply_to, call.files, **shown(body))
    said.pings = rules.pings(body)
    d.nonces[body.get("nonce")] = said
    d.announce(said)
    return d.fetched(said)


@serves("PATCH", MESSAGE)
def edit(d, call, channel_id, message_id):
    said = message_in(d, channel_id, message_id)
    if said.data["author"]["id"] != BOT:
        raise Refusal(403, 50005, "Cannot edit a message authored by another user")
    if d.channels[channel_id].get("thread_metadata", {}).get("archived"):
        raise Refusal(400, 50083, "Thread is archived")
    rules.check_message(said.data | call.body)
    said.data |= shown(call.body) | {"edited_timestamp": w.now()}
    d.set_content(said, call.body.get("content", said.content))
    said.pings |= rules.pings(call.body)
    said.edits += 1
    d.announce(said, "MESSAGE_UPDATE")
    return d.fetched(said)


@serves("DELETE", MESSAGE)
def delete(d, call, channel_id, message_id):
    d.delete(message_in(d, channel_id, message_id).id)


@serves("POST", MESSAGE + "/threads")
def open_thread(d, call, channel_id, message_id):
    message_in(d, channel_id, message_id, w.CREATE_THREADS)
    if d.channels[channel_id]["type"] != w.TEXT:
        raise Refusal(400, 50024, "Cannot execute action on this channel type")
    if message_id in d.channels:
        raise Refusal(400, 160004, "A thread has already been created for this message")
    rules.sized(call.body["name"], 100, "name")
    return d.channels[d.add_thread(channel_id, call.body["name"], message_id)]


@serves("GET", "/applications/{application_id}/commands")
def commands(d, call, application_id):
    return d.commands


@serves("PUT", "/applications/{application_id}/commands")
def set_commands(d, call, application_id):
    rules.check_commands(call.body)
    d.commands = [
        {key: value for key, value in command.items() if value} | {"id": d.new_id(), "application_id": APP}
        for command in call.body
    ]
    return d.commands


def whisper(interaction, body):
    """Only ephemeral answers are modelled, so a public one is refused."""
    rules.require(body.get("flags", 0) & EPHEMERAL, "an answer that everyone would see")
    data = {"id": "0", "content": body.get("content", ""), "embeds": [], "components": []} | shown(body)
    data["channel_id"] = interaction.event["channel_id"]
    interaction.answers.append(Said(data, rules.pings(body)))
    return data


@serves("POST", CALLBACK)
def callback(d, call, interaction_id, interaction_token):
    interaction, data = d.interactions[interaction_token], call.body.get("data", {})
    if interaction.response:
        raise Refusal(400, 40060, "Interaction has already been acknowledged.")
    if time.monotonic() - interaction.at > 3:
        raise Refusal(404, 10062, "Unknown interaction")
    rules.require(call.body["type"] in RESPONSES[interaction.event["type"]], "the response's type")
    if call.body["type"] == 4:
        rules.check_message(data)
        whisper(interaction, data)
    elif call.body["type"] == 5:
        whisper(interaction, {"flags": data.get("flags", 0) | LOADING})
    elif call.body["type"] == 9:
        rules.check_modal(data)
    interaction.response = call.body


def answerable(d, call, token):
    interaction = d.interactions[token]
    if not interaction.response:
        raise Refusal(404, 10015, "Unknown Webhook")
    if interaction.expired:
        raise Refusal(401, 50027, "Invalid Webhook Token")
    rules.check_message(call.body)
    return interaction


@serves("POST", WEBHOOK)
def follow_up(d, call, webhook_id, webhook_token):
    return whisper(answerable(d, call, webhook_token), call.body)


@serves("PATCH", WEBHOOK + "/messages/@original")
def edit_original(d, call, webhook_id, webhook_token):
    interaction = answerable(d, call, webhook_token)
    rules.require(interaction.answers, "this would overwrite the card that was pressed")
    original = interaction.answers[0]
    original.data |= shown(call.body) | {"content": call.body["content"], "flags": EPHEMERAL}
    original.pings = rules.pings(call.body)
    return original.data
