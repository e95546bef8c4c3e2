"""The faults that end a request with a page that says what to do."""

from core.base.errors import WatchbillError


class PageError(WatchbillError):
    def __init__(self, status: int, title: str, advice: str) -> None:
        super().__init__(advice)
        self.status = status
        self.title = title


class NotFoundError(PageError):
    """Also for what belongs to another workspace, which must look the same."""

    def __init__(
        self, advice: str = "The console has no such page, or it is not of a workspace that you run."
    ) -> None:
        super().__init__(404, "Not found", advice)
