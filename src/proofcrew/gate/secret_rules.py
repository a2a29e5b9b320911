"""Applies detect-secrets' patterns to lines on stdin. Only patterns: no allowlist comment, and no network call."""

import re
import sys
from collections.abc import Iterator

import msgspec
from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class
from detect_secrets.plugins.base import RegexBasedDetector
from detect_secrets.plugins.high_entropy_strings import Base64HighEntropyString

# Formats that are newer than the library's rules.
_NEWER = {
    "Anthropic Key": r"sk-ant-[a-z]+\d*-[\w-]{20,}",
    "OpenAI Token": r"sk-(?:proj|svcacct|admin|or-v1)-[\w-]{30,}",
    "GitHub Token": r"github_pat_\w{30,}",
    "Google API Key": r"AIza[\w-]{35}",
    "Hugging Face Token": r"\bhf_[A-Za-z]{34}\b",
    "npm Token": r"\bnpm_[A-Za-z0-9]{36}\b",
}
_ASSIGNED = re.compile(
    r"""(?i)(?:secret|token|passw(?:or)?d|api_?key|access_?key)\w{0,20}["' ]*[:=]+["' ]*([\w+/=-]{20,})"""
)
_PLACEHOLDER = re.compile(
    r"(?i):(pass(word|wd)?|secret|test|x+|\*+|[$%].*)@|@(localhost|127\.0|[\w.-]*example\b|\w+[:/])"
)
_SAMPLE = re.compile(r"EXAMPLE(KEY)?\b|[xX]{12}|0{16}")  # as vendors write keys in their manuals
_GENERATED = re.compile(r"(\.lock|-lock\.(json|yaml)|\.sum|\.svg|\.map)$")
_LOOSE = ("Artifactory Credentials", "Twilio API Key")  # these also match inside hashes


def rules() -> list[tuple[str, re.Pattern[str]]]:
    found = [(kind, re.compile(pattern)) for kind, pattern in _NEWER.items()]
    for kind, plugin in get_mapping_from_secret_type_to_class().items():  # pyright: ignore[reportUnknownVariableType]
        if issubclass(plugin, RegexBasedDetector) and "Public IP" not in kind:
            found += [(kind, pattern) for pattern in plugin().denylist]  # pyright: ignore
    return found


def matches(path: str, line: str, patterns: list[tuple[str, re.Pattern[str]]]) -> Iterator[tuple[str, str]]:
    generated = bool(_GENERATED.search(path))
    for kind, pattern in patterns:
        real = (found for found in pattern.finditer(line) if not _SAMPLE.search(found[0]))
        if not (generated and kind in _LOOSE) and (match := next(real, None)):
            is_address = kind == "Basic Auth Credentials"
            inside_a_word = kind in _LOOSE and match[0][0].isalnum() and line[: match.start()][-1:].isalnum()
            if not inside_a_word and not (is_address and _PLACEHOLDER.search(line, match.start())):
                yield kind, match[0]
    if (
        not generated
        and (match := _ASSIGNED.search(line))
        and re.search(r"\d", match[1])
        and not _SAMPLE.search(match[1])
    ):
        limit = 3.3 if re.fullmatch(r"[0-9a-f]{32,}", match[1]) else 4.2
        if Base64HighEntropyString().calculate_shannon_entropy(match[1]) > limit:
            yield "High Entropy Secret", match[1]


def main() -> None:
    patterns = rules()
    hits: list[tuple[int, str, str]] = []
    for index, path, text in msgspec.msgpack.decode(sys.stdin.buffer.read(), type=list[tuple[int, bytes, bytes]]):
        line = text.decode()
        for start in range(0, len(line), 1500):  # some patterns take quadratic time on a minified file
            hits += [(index, *match) for match in matches(path.decode(), line[start : start + 2000], patterns)]
    sys.stdout.buffer.write(msgspec.msgpack.encode(hits))


if __name__ == "__main__":
    main()
