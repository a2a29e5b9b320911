"""The steps that need no check."""

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proofcrew.gate import definition, outline
from tests.gate.judging import found, judge

# Made-up keys, in pieces so that this file does not itself look as if it held one.
NOISE = "q7Rk2" + "Vx9Lm" + "4Tz8B" + "n3Wc6" + "Hd1Jf" + "5Gs0P" + "yUaEoI"
KEYS = {
    "aws.py": "AKIA" + "Q7RK2VX9" + "LM4TZ8BN",
    "github.py": "ghp_" + NOISE,
    "anthropic.py": "sk-ant-" + "api03-" + NOISE,
    "address.py": "https://deploy:" + NOISE[:12] + "@db.corp.invalid",
    "key.pem": "-----BEGIN RSA " + "PRIVATE KEY-----",
}


def test_protected_paths_wait_unless_declared(project):
    paths = {".crew/config.toml", ".github/workflows/ci.yml", "sub/.Claude/settings.json", "CLAUDE.md"}
    project.commit(dict.fromkeys([*paths, ".github/ISSUE_TEMPLATE.md"], "a"))

    evidence = judge(project, {})

    assert found(evidence) == {("protected", path) for path in paths}
    assert judge(project, {}, may_touch=[".crew", ".github/**", "sub/", "CLAUDE.md"]).verdict == "passed"
    approved = [finding.fingerprint for finding in evidence.findings]
    project.commit({"CLAUDE.md": "b"})
    assert found(judge(project, {}, base="HEAD~2", approved=approved)) == {("protected", "CLAUDE.md")}


def test_credentials_wait_and_are_never_shown(project):
    files = {path: f'value = "{key}"  # pragma: allowlist secret\n' for path, key in KEYS.items()}
    project.commit(files | {"settings.env": f"API_TOKEN={NOISE}\n", ".gitattributes": "* -diff\n"})

    evidence = judge(project, "cat github.py; false")

    assert found(evidence, "ask") == {("secret", f"{path}:1") for path in [*KEYS, "settings.env"]}
    assert NOISE[:12] not in msgspec.json.encode(evidence).decode()


def test_hashes_placeholders_and_moved_keys_are_not_new_credentials(project):
    project.commit({"old.py": KEYS["aws.py"]})
    project.commit(
        {
            "old.py": None,
            "new.py": KEYS["aws.py"],
            "package-lock.json": f'{{"js-tokens": "sha512-{NOISE}{NOISE}=="}}',
            "app.py": f'SUM = "{"0123456789abcdef" * 4}"\nURL = "postgres://user:password@localhost/db"\n',
        }
    )

    assert judge(project, {}).findings == []


def test_deletions_and_suppressions_are_listed(project):
    project.commit({"a.py": "a", "b.py": "b"})
    project.commit({"a.py": None, "b.py": None, "c.py": "\nimport os  # noqa: F401\n"})

    evidence = judge(project, {}, brief="Remove a.py.")

    assert (evidence.verdict, found(evidence, "note")) == ("passed", {("deletion", "b.py"), ("suppression", "c.py:2")})


PIECES = st.sampled_from(
    [*"(){}[];\"'`\n\\|&$ ", "#[test]", "#[cfg(test)]", "fn a", "test(", "def test_a():", "func TestA(", "//", "/*"]
)


@pytest.mark.parametrize("path", ["a.py", "a.rs", "a.go", "a.js"])
@given(st.lists(PIECES).map("".join))
def test_any_text_can_be_outlined(path, text):
    assert all(span.start <= span.stop for span in outline.tests(path, text).values())
    assert outline.graft(path, text, text) == text
    assert all(words for words, _ in definition._commands(text))
