"""The console's pages, in the order of the navigation.

A page is a module here with a `Page`, and templates that extend `base.html` and use `macros.html`. `account.py` is
a small one. Its handlers get a `Visit`, whose viewer is signed in and runs at least one workspace. They raise
`NotFoundError`, or `RefusalError` for a request that makes no sense, and a page then says so. The page whose path is
empty is the first that people see.
"""

from adapters.console.page import Page
from adapters.console.pages import agents, approvals, audit, knowledge, overview, questions, runs

PAGES: tuple[Page, ...] = tuple(
    module.PAGE for module in (overview, runs, approvals, questions, knowledge, agents, audit)
)
