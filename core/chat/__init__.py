"""Conversations in neutral terms: the inbox, the outbox, commands, and what an adapter must provide.

Start reading at `inbox.py` for what comes in, and at `outbox.py` for what goes out.
"""

from core.chat.inbox import COMMAND, DASHBOARD, TURN, Inbox, MessageListener
from core.chat.inputs import (
    ON_PAGE,
    OPERATOR,
    WORKSPACE_PREFIX,
    Attachment,
    Channel,
    CommandCall,
    Excerpt,
    Message,
    Person,
    Request,
    Visibility,
    apart,
    top_of,
)
from core.chat.outbox import LiveMessage, Outbox
from core.chat.outputs import Button, Card, DashboardCard, DashboardSection, Field, File, Form, Output, Reply
from core.chat.surface import Activity, Delivery, Indicator, Sender, ShowsDashboard, Surface
from core.chat.thread import Chat, RunScope, Thread

__all__ = [
    "COMMAND",
    "DASHBOARD",
    "ON_PAGE",
    "OPERATOR",
    "TURN",
    "WORKSPACE_PREFIX",
    "Activity",
    "Attachment",
    "Button",
    "Card",
    "Channel",
    "Chat",
    "CommandCall",
    "DashboardCard",
    "DashboardSection",
    "Delivery",
    "Excerpt",
    "Field",
    "File",
    "Form",
    "Inbox",
    "Indicator",
    "LiveMessage",
    "Message",
    "MessageListener",
    "Outbox",
    "Output",
    "Person",
    "Reply",
    "Request",
    "RunScope",
    "Sender",
    "ShowsDashboard",
    "Surface",
    "Thread",
    "Visibility",
    "apart",
    "top_of",
]
