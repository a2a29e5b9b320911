"""The simple commands that a shell script would run, as far as its text tells. Nothing is executed."""

import itertools
import posixpath
import re
from typing import NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from proofcrew.policy import finding
from proofcrew.policy.options import after_options, git_arguments, parse, program, unwrapped

UNKNOWN = "\0"  # stands for text that only running the script would tell
_ELSEWHERE = f"/{UNKNOWN}" * 8  # a folder that is not known, and that no run of `..` climbs out of
_MOST_READINGS = 64
_LONGEST_VALUE = 4096  # of a folder or a variable that is followed; `A=$A$A` would double at each step
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "su")
_LITERALS = ("word", "number", "string_content")
_BRACES = re.compile(r"(.*?)\{([^{}]*,[^{}]*)\}(.*)", re.DOTALL)


class Place(NamedTuple):
    folder: str
    root: str  # of the repository
    home: str


class Command(NamedTuple):
    words: list[str]  # without wrappers; none for a bare redirect or assignment
    folder: str
    stdin: str = ""
    assignments: tuple[str, ...] = ()
    redirected_to: tuple[str, ...] = ()

    def path(self, word: str) -> str:
        joined = posixpath.join(_ELSEWHERE if word.startswith(UNKNOWN) else self.folder, word)
        return "/" + posixpath.normpath(joined).lstrip("/")


def commands(script: str, place: Place) -> list[Command]:
    reader = _Reader(place)
    reader.read(script)
    return reader.found


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _joined(parts: list[list[str]]) -> list[str]:
    return ["".join(reading) for reading in itertools.islice(itertools.product(*parts), _MOST_READINGS)]


def _braces(word: str) -> list[str]:
    found = _BRACES.fullmatch(word) if len(word) < 1000 else None
    return _joined([[found[1]], found[2].split(","), _braces(found[3])]) if found else [word]


def _last_command(node: Node) -> Node:
    """The grammar hangs `a && b > file` on the whole list, where the shell hangs it on `b`."""
    while node.type in ("list", "pipeline", "negated_command"):
        node = node.named_children[-1]
    return node


class _Reader:
    """Visits statements in order, following `cd` and variables. A visit returns what is known of the output."""

    def __init__(self, place: Place) -> None:
        self.place = place
        self.folder = place.folder
        self.variables = {"HOME": [place.home], "CLAUDE_PROJECT_DIR": [place.root]}
        self.found: list[Command] = []
        self.redirects: dict[int, list[Node]] = {}
        self.parser = Parser(Language(tree_sitter_bash.language()))

    def read(self, script: str) -> str:
        return self.visit(self.parser.parse(script.encode(errors="replace")).root_node, UNKNOWN)

    def read_apart(self, script: str, folder: str) -> str:
        """As another shell would, which starts in `folder`."""
        before, self.folder = self.folder, folder
        printed = self.read(script) if script != UNKNOWN else UNKNOWN
        self.folder = before
        return printed

    def visit(self, node: Node, stdin: str) -> str:
        match node.type:
            case "command":
                return self.command(node, stdin)
            case "redirected_statement":
                return self.redirected(node, stdin)
            case "file_redirect" | "heredoc_redirect" | "herestring_redirect":
                return self.run([], [], [node], stdin)
            case "variable_assignment":
                self.found.append(Command([], self.folder, assignments=(self.assign(node),)))
                return ""
            case "pipeline":
                for child in node.named_children:
                    stdin = self.visit(child, stdin)
                return stdin
            case "subshell" | "command_substitution" | "process_substitution":
                before = self.folder
                printed = self.visit_all(node.named_children, stdin)
                self.folder = before
                return printed
            case "for_statement" if variable := node.child_by_field_name("variable"):
                values = [word for value in node.children_by_field_name("value") for word in self.expand(value)]
                self.variables[_text(variable)] = values or [UNKNOWN]
                return self.visit_all(node.children_by_field_name("body"), stdin)
            case _:
                return self.visit_all(node.named_children, stdin)

    def visit_all(self, nodes: list[Node], stdin: str) -> str:
        return "".join([self.visit(node, stdin) for node in nodes])

    def assign(self, node: Node) -> str:
        name, value = _text(node.named_children[0]), node.child_by_field_name("value")
        values = (self.expand(value, quoted=True) if value else []) or [""]
        self.variables[name] = [one if len(one) <= _LONGEST_VALUE else UNKNOWN for one in values]
        return f"{name}={self.variables[name][0]}"

    def redirected(self, node: Node, stdin: str) -> str:
        body = node.child_by_field_name("body")
        redirects = [child for child in node.named_children if child != body]
        if body and (last := _last_command(body)).type == "command":
            self.redirects[last.id] = redirects
            return self.visit(body, stdin)
        printed = self.visit(body, stdin) if body else ""
        return self.run(["cat"], [], redirects, printed)

    def command(self, node: Node, stdin: str) -> str:
        words: list[str] = []
        assignments: list[str] = []
        redirects = self.redirects.pop(node.id, [])
        for child in node.named_children:
            if child.type == "variable_assignment":
                assignments.append(self.assign(child))
            elif child.type.endswith("_redirect"):
                redirects.append(child)
            else:
                words += self.expand(child)
        return self.run(words, assignments, redirects, stdin)

    def run(self, words: list[str], assignments: list[str], redirects: list[Node], stdin: str) -> str:
        targets: list[str] = []
        following: list[Node] = []  # the grammar puts the rest of a here-document's line inside its redirect
        for part in (part for node in redirects for part in _redirect_parts(node)):
            if part.type == "file_redirect":
                said = [word for child in part.children_by_field_name("destination") for word in self.expand(child)]
                operator = next(child.type for child in part.children if not child.is_named)
                copies_descriptor = operator == ">&" and "".join(said[:1]).isdigit()
                targets += said[:1] if ">" in operator and not copies_descriptor else []
                words += said[1:]
            elif part.type == "herestring_redirect":
                stdin = " ".join(self.expand(part.named_children[-1], quoted=True))
            elif part.type == "heredoc_body":
                self.visit_all(part.named_children, UNKNOWN)
                stdin = _text(part)
            elif part.type in ("pipeline", "list", "command", "redirected_statement"):
                following.append(part)
            elif not part.type.startswith(("heredoc_", "file_descriptor")):
                words += self.expand(part)
        words, wrapped = unwrapped(words, stdin)
        command = Command(words, self.folder, stdin, (*assignments, *wrapped), tuple(targets))
        self.found.append(command)
        printed = self.effect(command)
        return self.visit_all(following, printed) if following else printed

    def effect(self, command: Command) -> str:
        """Follows what the command does to the shell itself, and returns what it prints."""
        name, arguments = program(command.words), command.words[1:]
        options, operands = parse(arguments, ("-o", "-O"))
        if name in ("cd", "pushd"):
            folder = command.path(next(iter(operands), self.place.home))
            self.folder = _ELSEWHERE if operands == ["-"] or len(folder) > _LONGEST_VALUE else folder
            return ""
        if name == "eval":
            return self.read(" ".join(arguments))
        if name in _SHELLS and ("-c" in options or not operands):
            return self.read_apart(operands[-1 if name == "su" else 0] if operands else command.stdin, self.folder)
        if name == "git" and git_arguments(arguments)[:1] == ["submodule"] and "foreach" in arguments:
            script = after_options(arguments[arguments.index("foreach") + 1 :], ())
            return self.read_apart(" ".join(script), _ELSEWHERE)
        if name == "find":
            return self.find(arguments)
        if name in ("echo", "printf", "which"):
            said = itertools.dropwhile(lambda word: word in ("-n", "-e", "%s", "%s\\n"), arguments)
            return " ".join(said).replace("\\n", "\n") + "\n"
        if name == "tee" or (name == "cat" and not operands):
            return command.stdin
        if name == "ls" and not operands and "-d" not in options:
            return "*"
        if name == "dirname" and operands and UNKNOWN not in operands[0]:
            return posixpath.dirname(operands[0].rstrip("/")) or "."
        if name == "realpath" and operands:
            return command.path(operands[0])
        return self.folder if name == "pwd" else self.place.root if "--show-toplevel" in options else UNKNOWN

    def find(self, arguments: list[str]) -> str:
        # Without a test of names, what it gives is some of the files in a folder, and not that folder.
        paths = [UNKNOWN] if finding.takes_all(arguments) else finding.picked(arguments) or [UNKNOWN]
        for words in (started := finding.started(arguments)):
            self.run([one for word in words for one in (paths if word == "{}" else [word])], [], [], UNKNOWN)
        return UNKNOWN if started else "\n".join(paths)

    def expand(self, node: Node, *, quoted: bool = False) -> list[str]:
        """The words that a node may stand for."""
        text = _text(node)
        match node.type:
            case "command_name":
                return self.expand(node.named_children[0]) if node.named_children else [text]
            case "word" if text == "~" or text.startswith("~/"):
                return [self.place.home + text[1:]]
            case "word" | "number":
                return [re.sub(r"\\(.)", r"\1", text)]
            case "raw_string":
                return [text[1:-1]]
            case "ansi_c_string":
                return [text[2:-1].replace("\\n", "\n")]
            case "string":
                return self.string(node)
            case "concatenation":
                words = _joined([self.expand(child, quoted=True) for child in node.children])
                return [one for word in words for one in _braces(word)]
            case "simple_expansion" | "expansion" | "command_substitution":
                values = self.substitute(node)
                return values if quoted else [word for value in values for word in value.split()]
            case _:
                self.visit(node, UNKNOWN)
                return [UNKNOWN if node.named_children else text]

    def string(self, node: Node) -> list[str]:
        """Cut from the source, since the grammar leaves line ends out of a string's parts."""
        source, at = node.text or b"", 1
        parts: list[list[str]] = []
        for child in (child for child in node.named_children if child.type not in _LITERALS):
            start = child.start_byte - node.start_byte + len(_text(child)) - len(_text(child).lstrip())
            parts += [[_unescaped(source[at:start])], self.expand(child, quoted=True)]
            at = child.end_byte - node.start_byte
        return _joined([*parts, [_unescaped(source[at:-1])]])

    def substitute(self, node: Node) -> list[str]:
        if node.type == "command_substitution":
            return [self.visit(node, UNKNOWN).strip()]
        self.visit_all(node.named_children, UNKNOWN)
        plain = re.fullmatch(r"\s*\$\{?(\w+)(?::?[-?=].*|\})?", _text(node), re.DOTALL)
        return (self.variables | {"PWD": [self.folder]}).get(plain[1] if plain else "", [UNKNOWN])


def _unescaped(text: bytes) -> str:
    return re.sub(r'\\([\\"$`])', r"\1", text.decode(errors="replace"))


def _redirect_parts(node: Node) -> list[Node]:
    return node.named_children if node.type == "heredoc_redirect" else [node]
