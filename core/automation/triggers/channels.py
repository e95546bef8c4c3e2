"""Where a firing happens, and whether its owner may still have it happen there."""

from dataclasses import replace

from core.base.errors import RefusalError
from core.chat import Channel, Person, Thread
from core.chat import store as chat
from core.chat.channel_claims import ChannelClaims


async def find_channel(thread: Thread, claims: ChannelClaims) -> Channel:
    """The channel at the run's address, which must be its workspace's. A name sticks to the first one found."""
    run, address = thread.run, thread.run.origin.audience
    is_name = ":#" in address
    pins = await chat.pins(run.db)
    channel = await thread.surface.find_channel(replace(run.origin, audience=chat.pinned(pins, address)))
    if channel is None:
        raise RefusalError(f"I cannot see the channel {address}. Invite me to it, or name another.")
    run.stage(*chat.note_channel(channel), *([chat.pin(address, channel.key)] if is_name else []))
    await run.checkpoint()
    if (await claims.workspace_of(channel)).name != run.origin.workspace:
        raise RefusalError(f"{address} is not a channel of this workspace. List it under `channels`.")
    return channel


async def owner_now(thread: Thread) -> Person:
    """Look up the trigger's owner.

    Raises `RefusalError` unless they could ask for the same in that channel themselves.
    """
    origin = thread.run.origin
    try:
        person = await thread.requester(fresh=True)
    except RefusalError as refusal:
        raise RefusalError(f"Its owner may no longer use me there. {refusal}") from None
    if thread.for_bot:
        return person
    if person.standing == "unknown":
        raise RefusalError(f"Its owner, {person.key}, is nobody that the platform knows.")
    if not await thread.surface.may_read(person.key, origin.audience):
        raise RefusalError("Its owner can no longer read its channel.")
    return person
