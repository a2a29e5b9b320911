"""What a run needs in order to be shipped, and what came of that."""

from msgspec import Struct


class Shipping(Struct, frozen=True, omit_defaults=True):
    """The part of a spec that is about commits and the pull request."""

    tracking: str = ""
    hooks: str = ""  # the folder of the user's commit hooks, if there are any to run
    issue: int = 0  # that the request came from
    lead: str = ""  # of a fix round: the run whose pull request it adds to
    addresses: list[str] = []  # of a fix round: the comments that it answers


class Publication(Struct, frozen=True):
    """How far a commit got towards being a pull request."""

    commit: str
    branch: str  # on the remote
    pushed: bool = False
    remote: str = ""
    base: str = ""  # the branch to merge into
    number: int | None = None
    url: str = ""  # of the pull request; with no `number`, of the page that opens one
    problem: str = ""  # why it stopped short
    notes: list[str] = []

    def __str__(self) -> str:
        if self.problem:
            return f"{'pushed, but there is no pull request' if self.pushed else 'not pushed'}: {self.problem}"
        if self.number:
            return f"pull request {self.url}"
        pushed = f"pushed {self.branch} to {self.remote}"
        if self.url:
            return f"{pushed}; open the pull request at {self.url}"
        return f"{pushed}; ask there for it to be merged" + (f" into {self.base}" if self.base else "")
