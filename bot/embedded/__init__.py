"""The servers that Watchbill fetches and runs by itself when it is given none."""

DEMO_MODEL = "watchbill-demo"
"""The demo model's name in Ollama."""
