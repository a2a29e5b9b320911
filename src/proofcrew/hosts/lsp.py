"""Language servers: which a project needs, installing them without root, and registering them with Claude Code."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace
from platformdirs import user_data_path

from proofcrew.git.repo import Repo, repo_if_any
from proofcrew.hosts import json_text, ledger
from proofcrew.hosts.diagnosis import Check
from proofcrew.hosts.edits import Edit, whole_file
from proofcrew.hosts.ledger import Ledger, Proposal
from proofcrew.model.errors import CrewError
from proofcrew.model.text import clip

PLUGIN = "crew-lsp"
State = Literal["ready", "unregistered", "missing"]
_LONGEST_INSTALL = 900  # seconds


class Tool(Struct, frozen=True):
    name: str
    program: str
    installer: str
    packages: tuple[str, ...]
    languages: dict[str, str] = {}  # by file extension, as the protocol names them
    args: tuple[str, ...] = ("--stdio",)


def _extracted(name: str, languages: dict[str, str]) -> Tool:
    return Tool(name, f"vscode-{name}-language-server", "npm", ("vscode-langservers-extracted@4.10.0",), languages)


_SCRIPTS = {
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    ".tsx": "typescriptreact",
    ".jsx": "javascriptreact",
}
# The newest that run on Node 20. TypeScript 7 has no tsserver, which its language server needs.
TOOLS = {
    tool.name: tool
    for tool in (
        Tool("python", "pyright-langserver", "npm", ("pyright@1.1.414",), {".py": "python", ".pyi": "python"}),
        Tool(
            "typescript",
            "typescript-language-server",
            "npm",
            ("typescript-language-server@5.1.3", "typescript@5.9.3"),
            _SCRIPTS,
        ),
        _extracted("json", {".json": "json", ".jsonc": "jsonc"}),
        _extracted("css", {".css": "css", ".scss": "scss", ".less": "less"}),
        _extracted("html", {".html": "html", ".htm": "html"}),
        Tool(
            "yaml", "yaml-language-server", "npm", ("yaml-language-server@1.25.0",), {".yaml": "yaml", ".yml": "yaml"}
        ),
        Tool("go", "gopls", "go", ("golang.org/x/tools/gopls@v0.23.0",), {".go": "go"}, ()),
        Tool("ast-grep", "ast-grep", "npm", ("@ast-grep/cli@0.51.3",)),
    )
}
AST_GREP = TOOLS["ast-grep"]
LANGUAGES = [tool.name for tool in TOOLS.values() if tool.languages]


def tools_folder() -> Path:
    """Not npm's global one, which may need root, and where these would displace the user's `tsc` and `sg`."""
    return user_data_path("crew") / "tools"


def link_folder() -> Path:
    return Path.home() / ".local/bin"


def _installed_path(tool: Tool) -> Path:
    return tools_folder() / ("bin" if tool.installer == "go" else "node_modules/.bin") / tool.program


def locate(tool: Tool) -> str | None:
    found = shutil.which(tool.program) or shutil.which(_installed_path(tool))
    return found and os.path.abspath(found)


def needed(repo: Repo) -> list[Tool]:
    """The servers for the files that git does not ignore, and ast-grep if there are any."""
    paths = repo.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", ":!.claude", ":!.crew")
    extensions = {os.path.splitext(path)[1].lower() for path in paths}
    servers = [tool for tool in TOOLS.values() if extensions & tool.languages.keys()]
    return [*servers, AST_GREP] if servers else []


def install_command(tool: Tool) -> list[str]:
    if tool.installer == "go":
        return ["go", "install", *tool.packages]
    options = ["--prefix", str(tools_folder()), "--save-exact", "--no-audit", "--no-fund"]
    scripts = [] if tool is AST_GREP else ["--ignore-scripts"]  # without its script, ast-grep warns on every call
    return ["npm", "install", *options, *scripts, *tool.packages]


def install(tool: Tool) -> str | None:
    """Why it failed, if it did."""
    if not shutil.which(tool.installer):
        return f"{tool.installer} is not installed; install {'Go' if tool.installer == 'go' else 'Node.js'} first"
    folder = tools_folder()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        done = subprocess.run(
            install_command(tool),
            cwd=folder,  # a project's .npmrc or go.mod must have no say in what is fetched
            env=os.environ | {"GOBIN": str(_installed_path(tool).parent)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_LONGEST_INSTALL,
        )
    except subprocess.TimeoutExpired:
        return f"{tool.installer} took over {_LONGEST_INSTALL // 60} minutes; check the network, and try again"
    if done.returncode or not locate(tool):
        said = clip(done.stdout.decode(errors="replace").strip(), 1000)
        return f"{tool.installer} did not install {tool.program}; mend this, and try again:\n{said}"
    return None


def link(tool: Tool) -> None:
    """Agents call ast-grep by name, so it must be on PATH. Whatever has that name already stays."""
    path, program = link_folder() / tool.program, locate(tool)
    if program and not tool.languages and not shutil.which(tool.program) and not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(program)


def _manifest(claude_folder: Path) -> Path:
    """Claude Code loads a plugin under `skills/` with no marketplace and no change to its settings."""
    return claude_folder / "skills" / PLUGIN / ".claude-plugin/plugin.json"


def _is_working(manifest: str, name: str) -> bool:
    command = json_text.get(manifest, ["lspServers", name, "command"])
    return isinstance(command, str) and shutil.which(command) is not None


def _is_registered(claude_folder: Path, tool: Tool) -> bool:
    path = _manifest(claude_folder)
    try:
        return _is_working((ledger.read_exactly(path) or "").removeprefix("\ufeff"), tool.name)
    except ValueError as error:
        raise CrewError(f"{path} cannot be parsed ({error}); delete it, and run `crew setup-lsp`") from None


def _without_servers(text: str) -> str:
    for name in TOOLS:
        text = json_text.drop(text, ["lspServers", name]) if json_text.get(text, ["lspServers", name]) else text
    return "" if json_text.load(text) == {"name": PLUGIN} else text


def _edits(claude_folder: Path, servers: list[Tool]) -> list[Edit]:
    """An entry that works is kept, as the user may have tuned it, and so is any server that they added."""

    def add(text: str) -> str:
        for tool in servers:
            if not _is_working(text, tool.name):
                program = locate(tool) or str(_installed_path(tool))
                entry = {"command": program, "args": list(tool.args), "extensionToLanguage": tool.languages}
                text = json_text.put(json_text.put(text, ["name"], PLUGIN), ["lspServers", tool.name], entry)
        return text

    manifest = _manifest(claude_folder)
    ignore = whole_file(manifest.parents[1] / ".gitignore", "*\n", "# {}")  # the manifest has this machine's paths
    return [Edit(manifest, add, _without_servers), ignore]


def propose(claude_folder: Path, tools: Iterable[Tool]) -> Proposal:
    """It keeps no ledger: the files are crew's own, so taking them out needs no record."""
    servers = [tool for tool in tools if tool.languages]
    file = ledger.ledger_file(PLUGIN, claude_folder)
    return Proposal(
        ledger.propose_install(file, _edits(claude_folder, servers) if servers else [], {}).changes, file, Ledger()
    )


def with_removal(proposal: Proposal, claude_folder: Path) -> Proposal:
    """Adds the plugin to what `crew uninstall` takes out. The programs stay, since other projects may use them."""
    changes = ledger.propose_removal(ledger.ledger_file(PLUGIN, claude_folder), _edits(claude_folder, [])).changes
    parents = (folder for change in changes for folder in change.path.parents)
    folders = [str(folder) for folder in parents if folder.is_relative_to(claude_folder)]
    emptied = replace(proposal.ledger, folders=[*proposal.ledger.folders, *folders])
    return Proposal([*proposal.changes, *changes], proposal.file, emptied)


def state(claude_folder: Path, tool: Tool) -> State:
    if tool.languages and _is_registered(claude_folder, tool):
        return "ready"
    if not locate(tool):
        return "missing"
    return "ready" if not tool.languages and shutil.which(tool.program) else "unregistered"


def checks(root: Path) -> Iterator[Check]:
    """For `crew doctor`. It starts no server."""
    repo = repo_if_any(root)
    try:
        states = {tool.name: state(root / ".claude", tool) for tool in (needed(repo) if repo else ())}
    except CrewError as error:
        yield Check("lsp", "warning", str(error))
        return
    if ready := [name for name, found in states.items() if found == "ready"]:
        yield Check("lsp", "passed", ", ".join(ready))
    if lacking := [f"{name} is {found}" for name, found in states.items() if found != "ready"]:
        yield Check("lsp", "warning", f"language servers: {', '.join(lacking)}; if you want them, run `crew setup-lsp`")
