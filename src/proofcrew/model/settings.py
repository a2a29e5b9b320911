"""Everything that a user can configure. The descriptions generate the reference in the docs."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from proofcrew.model.host_settings import ClaudeSettings, GuardSettings
from proofcrew.model.ship_settings import LoopSettings, NotifySettings, PrSettings, ReleaseSettings
from proofcrew.model.temporal_settings import TemporalSettings

Category = Literal["quick", "standard", "deep", "ultrabrain", "visual-engineering"]
Text = Annotated[str, Meta(pattern=r"\S")]
Seconds = Annotated[float, Meta(gt=0, le=7 * 86400)]


class Route(Struct, frozen=True, omit_defaults=True):
    """Who plays a role. What is left out falls to the default backend, or to the CLI's own default."""

    backend: Annotated[str, Meta(description="The backend's name.")] = ""
    model: Annotated[str, Meta(description="A model id, or one of the CLI's aliases.")] = ""
    effort: Annotated[str, Meta(description="Reasoning effort, in the CLI's own words.")] = ""

    def __str__(self) -> str:
        return "/".join(part for part in (self.backend, self.model) if part)


class RolePin(Route, frozen=True, omit_defaults=True):
    category: Annotated[Category | None, Meta(description="Moves the role to another category.")] = None


class Price(Struct, frozen=True):
    input: Annotated[float, Meta(ge=0, description="US dollars per million input tokens.")]
    output: Annotated[float, Meta(ge=0, description="US dollars per million output tokens.")]
    cached: Annotated[float | None, Meta(description="Per million cached input tokens; default: as `input`.")] = None


class BackendSettings(Struct, frozen=True, omit_defaults=True):
    command: Annotated[list[str], Meta(description="The program and its arguments.")] = []
    kind: Annotated[
        str, Meta(description="How to talk to it: `command`, `acp` or a CLI's name. Default: its name, else `command`.")
    ] = ""
    vendor: Annotated[str, Meta(description="Who receives the code. Default: the CLI's maker, else its name.")] = ""
    env: Annotated[dict[str, str], Meta(description="Extra environment variables.")] = {}
    state: Annotated[list[str], Meta(description="Folders of its own that stay writable in the sandbox.")] = []


class McpServer(Struct, frozen=True, omit_defaults=True):
    command: Annotated[list[str], Meta(description="A stdio MCP server's program and arguments.")] = []
    url: Annotated[str, Meta(description="An HTTP MCP server's address.")] = ""


class Timeouts(Struct, frozen=True):
    agent: Annotated[Seconds, Meta(description="Seconds that one agent call may take.")] = 7200
    idle: Annotated[Seconds, Meta(description="Seconds that an agent may stay silent.")] = 900
    check: Annotated[Seconds, Meta(description="Seconds that one check may take.")] = 1800
    setup: Annotated[Seconds, Meta(description="Seconds that the set-up command may take.")] = 1800
    probe: Annotated[Seconds, Meta(description="Seconds that the gate's probe may take in all.")] = 120


class Settings(Struct, frozen=True):
    backend: Annotated[
        str, Meta(description="Plays every role unless a role or category says otherwise. Default: what is installed.")
    ] = ""
    model: Annotated[str, Meta(description="Pins every role to this model of that backend.")] = ""
    allow: Annotated[list[str], Meta(description="Further backends that may get the code, in order of fallback.")] = []
    exclude: Annotated[list[str], Meta(description="Backends, vendors or models (globs) never to use.")] = []
    recipe: Annotated[str, Meta(description="The recipe of a bare `crew run`.")] = "auto"
    engine: Annotated[Literal["local", "temporal"], Meta(description="What drives a run.")] = "local"
    language: Annotated[Literal["en", "ko", "ja", "zh"], Meta(description="How agents address you.")] = "en"
    jobs: Annotated[int, Meta(ge=1, le=256, description="Agents at once.")] = 4
    attempts: Annotated[int, Meta(ge=1, le=100, description="Attempts per task, in all.")] = 3
    budget: Annotated[float, Meta(ge=0, le=1e9, description="US dollars after which a run waits; 0 is no limit.")] = 0
    token_budget: Annotated[
        int, Meta(ge=0, le=10**15, description="Tokens after which a run waits; 0 is no limit.")
    ] = 0
    sandbox: Annotated[Literal["auto", "require", "off"], Meta(description="`auto` uses one if there is one.")] = "auto"
    writable: Annotated[list[str], Meta(description="Further folders that stay writable in the sandbox.")] = []
    pass_env: Annotated[list[str], Meta(description="Model API keys that checks and set-up may see.")] = []
    setup: Annotated[str | None, Meta(description="Prepares a worktree. Default: detected; empty for none.")] = None
    checks: Annotated[dict[str, Text], Meta(description="Shell commands; all must pass. Default: detected.")] = {}
    junit: Annotated[dict[str, Text], Meta(description="For a check's name, the JUnit XML it writes (a glob).")] = {}
    parallel_checks: Annotated[bool, Meta(description="False if checks share a port or a database.")] = True
    known_failures: Annotated[list[str], Meta(description="Tests red on the base that may stay red.")] = []
    may_change_tests: Annotated[list[str], Meta(description="Tests or files whose expectations may change.")] = []
    may_touch: Annotated[list[str], Meta(description="Protected paths that a change may touch.")] = []
    coverage: Annotated[int, Meta(ge=0, le=100, description="Coverage target for the test-engineer; 0 is none.")] = 0
    docs_server: Annotated[McpServer | None, Meta(description="An MCP server for library docs.")] = None
    timeouts: Timeouts = Timeouts()
    categories: Annotated[dict[Category, list[Route]], Meta(description="Routes, in order of fallback.")] = {}
    roles: Annotated[dict[str, RolePin], Meta(description="Pins a role; it then has no fallback.")] = {}
    backends: dict[str, BackendSettings] = {}
    prices: Annotated[dict[str, Price], Meta(description="By model, for CLIs that report no cost.")] = {}
    claude: ClaudeSettings = ClaudeSettings()
    guard: GuardSettings = GuardSettings()
    pr: PrSettings = PrSettings()
    loop: LoopSettings = LoopSettings()
    release: ReleaseSettings = ReleaseSettings()
    notify: NotifySettings = NotifySettings()
    temporal: TemporalSettings = TemporalSettings()
    feedback_url: Annotated[str, Meta(description="The repository that `crew feedback` opens issues in.")] = ""
