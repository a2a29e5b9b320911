"""Where the tests are in a file's text. Used to quote, match and move tests; verdicts come from running them."""

import ast
import functools
import itertools
import re
import warnings
from collections.abc import Iterator

CODE = re.compile(r"\.(py|[cm]?[jt]sx?|go|rs)$")
GO_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_QUOTED = r'"(?:\\[\s\S]|[^"\\])*"'
_RUST_TOKEN = re.compile(rf"""{_COMMENT}|\br(#*)"[\s\S]*?"\1|{_QUOTED}|'(?:\\[^']+|\\'|[^'\\])'|[][(){{}};]""")
_TOKEN = re.compile(rf"""{_COMMENT}|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\])*`|[][(){{}};]""")
_PYTHON_TOKEN = re.compile(r"""#.*|(\"{3}|'{3})[\s\S]*?\1|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*\'""")
_ATTRIBUTES = r"(?:#\[[^\n]*\]\s*){0,20}"
_RUST_TEST = re.compile(rf"{_ATTRIBUTES}#\[(?:\w+::)*(?:rs)?test\b[^\n]*?\]\s*{_ATTRIBUTES}(?:pub |async )*fn (\w+)")
_RUST_REGION = re.compile(rf"{_ATTRIBUTES}#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*test\b)")
_GO_TEST = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_JS_TEST = re.compile(r"(?<![\w.])[xf]?(?:it|test)(?:\.\w+)*\s*\(")
_JS_TITLE = re.compile(r"""\s*(["'`])((?:\\.|(?!\1).)*)\1""")
_JS_REGION = re.compile(r"if \(import\.meta\.vitest\)")
_DOCTEST = re.compile(r"^ *>>> .*(?:\n(?! *(?:>>>|\"\"\"|''')) *\S.*)*", re.MULTILINE)
_RUST_DOCTEST = re.compile(r"^ *//[/!] *```(.*)\n((?:.*\n)*?) *//[/!] *```", re.MULTILINE)


def _end(text: str, start: int, closers: str, tokens: re.Pattern[str] = _TOKEN) -> int:
    """Just after the first of `closers` that leaves no bracket open."""
    depth = 0
    for token in tokens.finditer(text, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0:
            return token.start()
        if depth == 0 and token[0] in closers:
            return token.end()
    return len(text)


def _python(text: str) -> Iterator[tuple[str, ast.stmt, slice]]:
    """Top-level statements and the methods of classes, each with its name."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):  # perhaps a newer Python than ours
        return
    starts = [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]

    def walk(body: list[ast.stmt], prefix: str) -> Iterator[tuple[str, ast.stmt, slice]]:
        for node in body:
            first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
            last = min(node.end_lineno or first, len(starts) - 1)
            yield prefix + getattr(node, "name", ""), node, slice(starts[min(first, last) - 1], starts[last])
            if isinstance(node, ast.ClassDef):
                yield from walk(node.body, f"{prefix}{node.name}::")

    yield from walk(module.body, "")


def _javascript(text: str) -> Iterator[tuple[str, slice]]:
    for call in _JS_TEST.finditer(text):
        title_at, end = call.end(), _end(text, call.end() - 1, ")")
        if text[end : end + 1] == "(":  # test.each(table)(title, body)
            title_at, end = end + 1, _end(text, end, ")")
        if title := _JS_TITLE.match(text, title_at):
            yield title[2], slice(call.start(), end)


@functools.lru_cache(maxsize=16)
def tests(path: str, text: str) -> dict[str, slice]:
    """Each test function by its name, which in Python includes its class."""
    if path.endswith(".py"):
        functions = ((name, span) for name, node, span in _python(text) if not isinstance(node, ast.ClassDef))
        return {name: span for name, span in functions if name.rpartition("::")[2].startswith("test")}
    if path.endswith(".rs"):
        return {m[1]: slice(m.start(), _end(text, m.end(), "}", _RUST_TOKEN)) for m in _RUST_TEST.finditer(text)}
    if path.endswith(".go"):
        return {m[1]: slice(m.start(), _end(text, m.end() - 1, "}")) for m in _GO_TEST.finditer(text)}
    found: dict[str, slice] = {}
    for title, span in _javascript(text):  # tests that share a title are taken together
        found[title] = slice(found.get(title, span).start, span.stop)
    return found


def leaf(name: str) -> str:
    return name.rpartition("::")[2].rpartition(" > ")[2]


def excerpt(path: str, text: str, name: str) -> str:
    """The text of the test that a runner calls `name`, or nothing if it cannot be found."""
    spans, title = tests(path, text), leaf(name)
    if span := spans.get(name) or spans.get(title):
        return text[span].rstrip()
    for template, span in spans.items():
        fixed = re.split(r"%\w|\$\{[^}]*\}|\$\w+", template)
        if 1 < len(fixed) < 8 and re.fullmatch(".*".join(map(re.escape, fixed)), title[:200]):
            return text[span].rstrip()
    return ""


def without(text: str, spans: list[slice]) -> str:
    edges = [0, *(edge for span in spans for edge in (span.start, span.stop)), len(text)]
    return "".join(text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True))


def without_comments(path: str, text: str) -> str:
    """Nor docstrings. Every line keeps its number."""

    def kept(token: re.Match[str]) -> str:
        documents = (
            token[0].startswith(('"""', "'''"))
            and text[max(0, token.start() - 200) : token.start()].rstrip(" ")[-1:] in "\n"
        )
        return "\n" * token[0].count("\n") if documents or token[0].startswith(("#", "//", "/*")) else token[0]

    return (_PYTHON_TOKEN if path.endswith(".py") else _RUST_TOKEN if path.endswith(".rs") else _TOKEN).sub(kept, text)


def regions(path: str, text: str) -> dict[str, slice]:
    """The parts of a source file that exist only for its tests, in order, each by its first words."""
    if path.endswith(".py"):
        top = ((name, node, span) for name, node, span in _python(text) if "::" not in name)
        return {name: span for name, node, span in top if _is_python_test(name, node)}
    opening, tokens = (_RUST_REGION, _RUST_TOKEN) if path.endswith(".rs") else (_JS_REGION, _TOKEN)
    found: dict[str, slice] = {}
    at = 0
    while match := opening.search(text, at):
        at = match.end()
        if "//" not in text[text.rfind("\n", 0, match.start()) + 1 : match.start()]:
            at = max(at, _end(text, match.start(), "};", tokens))
            title = " ".join(re.sub(r"#\[.*?\]", "", text[match.start() : at].partition("{")[0]).split())
            found[title if title not in found else f"{title} {len(found)}"] = slice(match.start(), at)
    return found


def _is_python_test(name: str, node: ast.stmt) -> bool:
    parents = [ast.unparse(parent) for parent in node.bases] if isinstance(node, ast.ClassDef) else []
    return name.startswith(("test", "Test")) or any(parent.endswith("TestCase") for parent in parents)


def graft(path: str, code: str, tested: str) -> str:
    """`code`, with the tests that live inside `tested` in place of its own."""
    wanted = {title: tested[span] for title, span in regions(path, tested).items()}
    for title, span in reversed(regions(path, code).items()):
        code = code[: span.start] + wanted.pop(title, "") + code[span.stop :]
    at = main.start() if (main := re.search(r"^if __name__ *==", code, re.MULTILINE)) else len(code)
    return code[:at] + "".join(f"\n{region}\n" for region in wanted.values()) + code[at:]


def examples(path: str, text: str) -> list[str]:
    """The statements of a file's documentation tests, with what they are expected to print."""
    if path.endswith(".rs"):
        return [*_rust_examples(text)]
    return [_python_example(re.sub(r"\"\"\"|'''", "", example)) for example in _DOCTEST.findall(text)]


def _rust_examples(text: str) -> Iterator[str]:
    for fence, block in _RUST_DOCTEST.findall(text):
        if not re.search(r"no_run|ignore|text", fence):
            inverted = re.findall(r"should_panic|compile_fail", fence)
            yield from (" ".join([*inverted, *line.split()]) for line in block.splitlines() if "assert" in line)


def _python_example(example: str) -> str:
    """The same however its statement is formatted."""
    lines = example.strip().splitlines()
    source = [line.lstrip()[4:] for line in itertools.takewhile(re.compile(r" *(>>>|\.\.\.)( |$)").match, lines)]
    statements = [ast.unparse(node) for name, node, _ in _python("\n".join(source)) if "::" not in name]
    options = re.findall(r"# *doctest:.*", example)
    printed = (line.strip() for line in lines[len(source) :])
    return "\n".join([" ".join([">>>", *(statements or source), *options]), *printed])
