"""GitHub, through `gh api`. Every text that comes back was written by someone else."""

import os
import re
import shutil
import subprocess
import tempfile
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

import msgspec
from msgspec import Struct

from proofcrew.git.remotes import address
from proofcrew.git.repo import Repo, clean_env
from proofcrew.model.errors import CrewError
from proofcrew.model.text import headline

T = TypeVar("T")
PATIENCE = 120  # seconds for one call
_ADDRESS = re.compile(
    r"(?:(?:https?|ssh|git)://)?(?:[^@/]+@)?(?P<host>\w[\w.-]*)(?::\d+(?=/))?(?::/?|/)(?P<path>[\w.-]+(?:/[\w.-]+)+)/?"
)


class Forge(Struct, frozen=True):
    host: str
    path: str  # owner/name

    @property
    def owner(self) -> str:
        return self.path.partition("/")[0]

    @property
    def page(self) -> str:
        return f"https://{self.host}/{self.path}"


class Pull(Struct, frozen=True):
    number: int
    html_url: str
    state: str = "open"
    body: str | None = None
    merged_at: str | None = None

    @property
    def standing(self) -> str:
        return "merged" if self.merged_at else self.state


class Issue(Struct, frozen=True):
    title: str = ""
    body: str | None = None
    html_url: str = ""


class Refused(CrewError):
    """The forge answered, with this HTTP status."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def parse_address(url: str) -> Forge | None:
    """None for a folder. A password in the address is dropped."""
    if (found := _ADDRESS.fullmatch(url.strip())) is None or ":" not in url:
        return None
    return Forge(found["host"].lower().replace("ssh.github.com", "github.com"), found["path"].removesuffix(".git"))


def forge_of(repo: Repo, remote: str) -> Forge | None:
    """From the remote's address or, where that is a folder, from gh's own GH_REPO."""
    if forge := parse_address(address(repo, remote)):
        return forge
    named = os.environ.get("GH_REPO", "")
    host = f"{os.environ.get('GH_HOST') or 'github.com'}/" if named.count("/") == 1 else ""
    return parse_address(named if "://" in named else f"https://{host}{named}")


def _gh(*args: str) -> subprocess.CompletedProcess[bytes]:
    quiet = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1", "CLICOLOR_FORCE": "0"}
    env = {name: value for name, value in clean_env().items() if name != "GH_FORCE_TTY"} | quiet
    try:
        return subprocess.run(["gh", *args], input=b"", capture_output=True, env=env, timeout=PATIENCE)
    except subprocess.TimeoutExpired:
        raise CrewError(f"gh gave no answer in {PATIENCE} s; check the network and try again") from None


def is_github(forge: Forge) -> bool:
    """Only a host that gh knows is ever called, so that no token goes to another."""
    if forge.host in ("github.com", os.environ.get("GH_HOST")):
        return True
    return bool(shutil.which("gh") and _gh("config", "get", "--host", forge.host, "user").stdout.strip())


def obstacle(forge: Forge | None) -> str:
    """Why the forge cannot be called, with the remedy; empty if it can."""
    if forge is None or not is_github(forge):
        return "the remote is not on a GitHub that gh knows; if it is one, run `gh auth login --hostname HOST`"
    if not shutil.which("gh"):
        return "gh is not installed; install it, then run `gh auth login`"
    if _gh("auth", "token", "--hostname", forge.host).returncode:
        return f"gh is not logged in to {forge.host}; run `gh auth login`"
    return ""


def reachable(forge: Forge | None, purpose: str) -> Forge:
    if (why := obstacle(forge)) or forge is None:
        raise CrewError(f"cannot {purpose}: {why}")
    return forge


def fetch(forge: Forge, path: str, *options: str) -> bytes:
    done = _gh("api", "--hostname", forge.host, *options, f"repos/{forge.path}/{path}")
    if done.returncode:
        said = headline(" ".join(done.stderr.decode(errors="replace").split()), 300)
        message = f"{forge.host} did not take {path.partition('?')[0]} ({said}); see `gh auth status`, and try again"
        status = re.search(r"HTTP (4\d\d)", said)
        raise Refused(message, int(status[1])) if status else CrewError(message)
    return done.stdout


def _decoded(forge: Forge, answer: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(answer, type=kind)
    except msgspec.DecodeError as error:
        raise CrewError(f"{forge.host} gave an answer that is not GitHub's ({error}); try again") from None


def get(forge: Forge, path: str, kind: type[T]) -> T:
    return _decoded(forge, fetch(forge, path), kind)


def pages(forge: Forge, path: str, kind: type[T]) -> list[T]:
    lines = fetch(forge, f"{path}?per_page=100", "--paginate", "--jq", "tojson").splitlines()
    return [_decoded(forge, line, kind) for line in lines]


def send(forge: Forge, method: str, path: str, fields: dict[str, Any], kind: type[T]) -> T:
    with tempfile.NamedTemporaryFile(buffering=0) as body:  # from stdin gh would send no Content-Length
        body.write(msgspec.json.encode(fields))
        return _decoded(forge, fetch(forge, path, "--method", method, "--input", body.name), kind)


def find_pull(forge: Forge, head: str) -> Pull | None:
    """The open one from `owner:branch`, or else the latest."""
    found = get(forge, f"pulls?{urlencode({'head': head, 'state': 'all'})}", list[Pull])
    return max(found, key=lambda pull: (pull.state == "open", pull.number), default=None)


def proposal_link(forge: Forge, base: str, branch: str, owner: str) -> str:
    """The page on which a person opens the pull request; empty for a forge that we do not know."""
    if is_github(forge):
        head = branch if owner == forge.owner else f"{owner}:{branch}"
        return f"{forge.page}/compare/{quote(f'{base}...{head}' if base else head, safe='/:')}?expand=1"
    if "gitlab" in forge.host:
        return f"{forge.page}/-/merge_requests/new?{urlencode({'merge_request[source_branch]': branch})}"
    return f"{forge.page}/pull-requests/new?{urlencode({'source': branch})}" if "bitbucket" in forge.host else ""
