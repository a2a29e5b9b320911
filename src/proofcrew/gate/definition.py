"""What a check's command stands for in one tree: the scripts, make rules and package scripts that it runs."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from proofcrew.gate.changes import Snapshot
from proofcrew.gate.manifests import parse_json
from proofcrew.gate.places import is_test

_INTERPRETER = re.compile(r"(ba|da|z|k)?sh|python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl|php|lua|bats|source|\.")
_WRAPPER = re.compile(
    r"\w+=.*|-.*|\d+s?|[!{]|env|exec|time|timeout|nice|if|then|else|do|uvx?|poetry|pdm|pipenv|run|npx"
)
_ONLY_PARSES = re.compile(r"(node (--check|-c)|\w*sh -n|(ruby|perl) -w?c|php -l) ")
_JUDGE = re.compile(r"(?i)(^|[/_.-])(run)?(tests?|checks?|specs?|verify|validate|lint|ci|smoke|e2e)([/_.-]|$)")
_RULE = re.compile(r"^([^\s:=#][^:=#\n]*)::?(?![:=])(.*)((?:\n+\t.*)*)", re.MULTILINE)
_FUNCTION = re.compile(r"^\s*(?:function +)?(\w+) *(?:\(\)|\{)", re.MULTILINE)
_TASK_FILES = {"just": "justfile Justfile", "task": "Taskfile.yml", "tox": "tox.ini", "nox": "noxfile.py"}
_LINTER = re.compile(
    r"\b(ruff|flake8|pylint|mypy|(based)?pyright|black|isort|bandit|eslint|tsc|biome|prettier|oxlint|clippy|rustfmt"
    r"|golangci-lint|staticcheck|gofmt|shellcheck|pre-commit|(go|cargo) (vet|fmt|check|build))\b"
    r"|(?m:^|: |&& )(xo|(semi|ts-)?standard)(?![\w-])"
)
_TESTER = re.compile(r"\b(py\.?test|coverage|jest|vitest|mocha)\b")
_UNOBSERVED = re.compile(r"tap|lab|ava|uvu|jasmine|qunit|karma|playwright|cypress|tsd|tstyche|bats|ctest")
_WORKSPACES = re.compile(r"--?(ws?|workspaces?|r|recursive|filter|F)(=.*)?|workspaces?")
_RUNNER = re.compile(r"python[\d.]*|py\.?test|coverage|node|jest|vitest|cargo|go|tox|nox|npm|pnpm|yarn|make|just")
_MOST_SCRIPTS = 200


class Definition:
    def __init__(self, command: str, files: Snapshot) -> None:
        self._files = files
        self.parts: dict[str, str] = {}  # by path, as much of the file as the check depends on
        self.commands: list[list[str]] = []  # those that were not followed further
        self.sourced: set[str] = set()  # parts that run inside another script
        self.looped: list[str] = []  # globs of scripts or cases that it goes through
        self._followed: set[tuple[str, str]] = set()
        self._follow(command, ".")
        self.text = "\n".join([command, *self.parts.values()])

    @property
    def lints(self) -> bool:
        return bool(_LINTER.search(self.text))

    @property
    def only_lints(self) -> bool:
        if len(self._followed) > _MOST_SCRIPTS:
            return False  # what was not followed may run tests
        return self.lints and all(_LINTER.search(" ".join(words)) or words[0] == "echo" for words in self.commands)

    @property
    def linters(self) -> list[str]:
        return [command for command in map(" ".join, self.commands) if _LINTER.search(command)]

    @property
    def testers(self) -> list[str]:
        return [command for command in map(" ".join, self.commands) if _TESTER.search(command)]

    @property
    def words(self) -> set[str]:
        """Those of its commands, without the folders of paths."""
        return {posixpath.basename(word) for words in self.commands for word in words}

    @property
    def may_run_tests(self) -> bool:
        return any(map(_RUNNER.fullmatch, self.words))

    @property
    def has_unobserved_runner(self) -> bool:
        return any(map(_UNOBSERVED.fullmatch, self.words))

    def code_of(self, path: str) -> list[str] | None:
        """A part without its blank lines and whole-line comments, where those surely mean nothing."""
        if (text := self.parts.get(path)) is None:
            return None
        lines = text.replace("\\\n", " ").splitlines()
        return lines if "<<" in text else [line for line in lines if not re.match(r"\s*(#(?!!)|//|$)", line)]

    def _follow(self, script: str, folder: str) -> None:
        if (script, folder) in self._followed or len(self._followed) > _MOST_SCRIPTS:
            return
        self._followed.add((script, folder))
        for words, consumed in _commands(script):
            while len(words) > 1 and _WRAPPER.fullmatch(words[0]):
                words = words[1:]
            program = posixpath.basename(words[0])
            if program == "for":
                self.looped += [_join(folder, word) for word in words[3:] if "*" in word and _JUDGE.search(word)]
            if program == "cd":
                folder = _join(folder, words[-1]) if "$" not in words[-1] else folder
            elif program in ("make", "gmake"):
                self._make(words[1:], folder)
            elif program not in ("npm", "pnpm", "yarn", "bun") or not self._package(words[1:], folder):
                self._program(words, folder, consumed or self._only_answers(words, folder, script))

    def _only_answers(self, words: list[str], folder: str, script: str) -> bool:
        """Whether `words` load a file of shell functions that `script` calls only for their output."""
        if words[0] not in (".", "source"):
            return False
        functions = _FUNCTION.findall(self._files.text(_join(folder, words[-1])))
        calls = [call for name in functions for call in re.findall(rf"(\$\( *)?(?<![\w/.-]){name}(?![\w.-])", script)]
        return bool(calls) and all(calls)

    def _program(self, words: list[str], folder: str, consumed: bool) -> None:
        interpreted = _INTERPRETER.fullmatch(posixpath.basename(words[0]))
        if interpreted and words[0].endswith("sh") and "-c" in words[:-1]:
            return self._follow(words[words.index("-c") + 1], folder)
        if interpreted and _ONLY_PARSES.match(" ".join([posixpath.basename(words[0]), *words[1:]])):
            return self.commands.append(words)
        name = next((word for word in words[1:] if not word.startswith("-")), "") if interpreted else words[0]
        module = name.replace(".", "/")
        choices = [name] if interpreted or "/" in name else []
        if interpreted and "-m" in words:
            choices = [f"{module}.py", f"{module}/__main__.py"]
        paths = [_join(folder, choice) for choice in choices + _TASK_FILES.get(words[0], "").split()]
        path = next((path for path in paths if path in self._files.paths), None) or self._after_variable(name)
        # A program whose output the check reads is what is being tested, not what does the testing.
        if path and (not consumed or _JUDGE.search(path)):
            self.parts[path] = text = self._files.text(path)
            if words[0] in (".", "source"):
                self.sourced.add(path)
            if path.endswith((".sh", ".bash")) or words[0].endswith("sh") or re.match(r"#!.*sh\b", text):
                return self._follow(text, folder)
        self.commands.append(words)
        return None

    def _after_variable(self, name: str) -> str | None:
        """The file that a name such as `$HERE/inner.sh` most likely means: the nearest to a script already met."""
        if not (rest := re.fullmatch(r".*\$[^/]*/(?:\.\.?/)*([^$]+)", name)):
            return None
        found = sorted(path for path in self._files.paths if f"/{path}".endswith(f"/{rest[1]}"))
        beside = {_join(posixpath.dirname(part), rest[1]) for part in self.parts}
        return min(found, key=lambda path: (path not in beside, len(path)), default=None)

    def _add(self, path: str, part: str) -> None:
        self.parts[path] = self.parts.get(path, "") + part + "\n"

    def _make(self, words: list[str], folder: str) -> None:
        values = dict(pairwise(words))
        folder = _join(folder, values.get("-C", "."))
        choices = [values["-f"]] if "-f" in values else ["GNUmakefile", "makefile", "Makefile"]
        path = next((path for name in choices if (path := _join(folder, name)) in self._files.paths), None)
        if path is None:
            return self.commands.append(["make"])
        text = self._files.text(path).replace("\r\n", "\n").replace("\\\n", " ")
        for line in re.findall(r"^-?include +(.+)", text, re.MULTILINE):
            text += "".join(f"\n{self._files.text(_join(folder, name))}" for name in line.split())
        rules = [(targets.split(), needs, recipe) for targets, needs, recipe in _RULE.findall(text)]
        given = (values.get("-C"), values.get("-f"))
        goals = {word for word in words if word not in given and re.fullmatch(r"[^\d=-][^=]*", word)}
        goals = goals or {next((targets[0] for targets, _, _ in rules if targets[0][0] != "."), "")}
        used = _reached(rules, goals)
        rest = [line for line in _RULE.sub("", text).splitlines() if line.strip() and not line.startswith("#")]
        lines = [f"{' '.join(targets)}:{needs}{recipe}" for targets, needs, recipe in used]
        self._add(path, "\n".join([*_variables_used(rest, "\n".join(lines)), *lines]))
        # A file with the name of a target makes it look up to date, so that its recipe never runs.
        phony = {name for targets, needs, _ in rules if targets == [".PHONY"] for name in needs.split()}
        made = (_join(folder, name) for targets, _, recipe in used if recipe for name in targets if name not in phony)
        self.parts |= {name: self.parts.get(name, "") for name in made if name in self._files.paths}
        variables = {"MAKE": "make", **dict(re.findall(r"^(\w+) *[:?]?= *(.*)", text, re.MULTILINE))}
        for _, _, recipe in used:
            for line in re.sub(r"\$[({](\w+)[)}]", lambda name: variables.get(name[1], ""), recipe).splitlines():
                self._follow(line.lstrip("\t @+-").replace("$$", "$"), folder)
        return None

    def _package(self, words: list[str], folder: str) -> bool:
        values = dict(pairwise(words))
        folder = _join(folder, values.get("--prefix") or values.get("-C") or values.get("--cwd") or ".")
        if not any(map(_WORKSPACES.fullmatch, words)):
            return self._script(words, folder)
        # Which of them a filter selects is left open: all may be run.
        manifests = sorted(path for path in self._files.paths if path.endswith("/package.json") and not is_test(path))
        members = {posixpath.dirname(path) for path in manifests if "node_modules/" not in path} | {folder}
        found = [self._script(words, member) for member in sorted(members)]
        return any(found)

    def _script(self, words: list[str], folder: str) -> bool:
        path = _join(folder, "package.json")
        try:
            scripts: dict[str, object] = dict(parse_json(self._files.text(path)).get("scripts", {}))
        except (ValueError, TypeError):
            scripts = {}
        name = next((word for word in ("test" if word == "t" else word for word in words) if word in scripts), None)
        for key in (f"pre{name}", name, f"post{name}") if name else ():
            if key in scripts:
                self._add(path, f"{key}: {scripts[key]}")
                self._follow(str(scripts[key]), folder)
        return bool(name)


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def _reached(rules: list[tuple[list[str], str, str]], goals: set[str]) -> list[tuple[list[str], str, str]]:
    """The rules that making `goals` may use. Special targets and patterns always may."""
    while True:
        always = re.compile(r"\.(?!PHONY)[A-Z]|.*[%$]")
        used = [rule for rule in rules if any(target in goals or always.match(target) for target in rule[0])]
        needed = goals | {need for _, needs, _ in used for need in needs.split()}
        if needed == goals:
            return used
        goals = needed


def _variables_used(lines: list[str], rules: str) -> list[str]:
    """Without the assignments that nothing but other rules could refer to."""
    implicit = re.compile(r"\w*(SHELL|FLAGS|PATH|OPTS|OPTIONS|MAKE\w*)|CC|CXX")
    assigned = [(re.match(r"(\w+) *[:?+]?=", line), line) for line in lines]
    text = "\n".join([rules, *lines])
    return [line for m, line in assigned if not m or implicit.fullmatch(m[1]) or re.search(rf"\$[({{]{m[1]}\b", text)]


def _commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """Each simple command, roughly, and whether its output goes to a pipe, a file or a substitution."""
    for line in script.replace("\\\n", " ").splitlines():
        line = re.sub(r"\d*>&\d|\d*> */dev/null", "", line)
        lexer = shlex.shlex(re.sub(r"\$\([^()]*\)|`[^`]*`", "$_", line), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        try:
            tokens = list(lexer)
        except ValueError:  # a quotation that spans lines
            tokens = line.split()
        words: list[str] = []
        for token in [*tokens, ";"]:
            if token not in (";", "&&", "||", "|", "&", "(", ")"):
                words.append(token)
            elif words:
                yield words, token == "|" or ">" in words
                words = []
