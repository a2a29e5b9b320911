"""Settings for pull requests, loops, releases and notifications."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

CommitStyle = Literal["auto", "conventional", "plain"]
Occasion = Literal["finished", "failed", "waiting"]


class PrSettings(Struct, frozen=True):
    """`[pr]`."""

    publish: Annotated[bool, Meta(description="Push each verified run and open its pull request, as `--pr`.")] = False
    remote: Annotated[str, Meta(description="The remote to push to. Default: where git would push the branch.")] = ""
    base: Annotated[
        str, Meta(description="The branch to merge into. Default: the run's own target, else the remote's default.")
    ] = ""
    draft: Annotated[bool, Meta(description="Open pull requests as drafts.")] = False
    commit_style: Annotated[
        CommitStyle, Meta(description="`auto` writes conventional commits if the recent history has them.")
    ] = "auto"
    hooks: Annotated[bool, Meta(description="Run your commit hooks on each commit that is delivered.")] = True
    tracking_prefix: Annotated[
        str, Meta(pattern=r"^\w{1,20}\Z", description="What tracking codes start with, as in `CREW-PR-000001`.")
    ] = "CREW"
    fix_rounds: Annotated[int, Meta(ge=0, le=20, description="Fix rounds for one pull request, in all.")] = 3
    poll: Annotated[float, Meta(gt=0, le=3600, description="Seconds between the looks of `crew pr --watch`.")] = 30
    ci_start: Annotated[float, Meta(ge=0, description="Seconds that `--watch` waits for CI to report at all.")] = 120
    ci_timeout: Annotated[float, Meta(gt=0, description="Seconds that `--watch` waits for CI on one commit.")] = 7200


class LoopSettings(Struct, frozen=True):
    """`[loop]`."""

    max_failures: Annotated[int, Meta(ge=1, description="Failed iterations in a row that stop a loop.")] = 3
    daily_calls: Annotated[
        int, Meta(ge=1, description="Agent calls in 24 hours, by a repository's loops and the runs that they open.")
    ] = 200
    daily_budget: Annotated[float, Meta(gt=0, description="US dollars in 24 hours, counted the same way.")] = 10


class ReleaseSettings(Struct, frozen=True):
    """`[release]`."""

    changelog: Annotated[str, Meta(description="The changelog's path; empty for none.")] = "CHANGELOG.md"
    tag_prefix: Annotated[str, Meta(description="What comes before the version in a tag.")] = "v"
    build: Annotated[str | None, Meta(description="Builds the release. Default: detected; empty for none.")] = None
    publish: Annotated[str, Meta(description="Uploads what was built, such as `uv publish`. Default: nothing.")] = ""


class NotifySettings(Struct, frozen=True):
    """`[notify]`, which only the user's own settings may hold."""

    urls: Annotated[list[str], Meta(description="Apprise addresses, or webhooks that take Slack's messages.")] = []
    on: Annotated[tuple[Occasion, ...], Meta(description="When to send one.")] = ("finished", "failed", "waiting")
