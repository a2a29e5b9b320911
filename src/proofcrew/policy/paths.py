"""What a path is, judged by its name alone. Hooks load this on every call, so it imports nothing."""

_TEMPLATES = ("example", "sample", "template", "dist", "defaults", "schema", "md")
_KEY_SUFFIXES = (".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk")
_KEY_FILES = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "credentials.json", ".netrc", ".pypirc")
_KEY_FOLDERS = (".ssh", ".gnupg", ".aws")
_SOURCE = {
    *("py", "pyi", "ipynb", "js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts", "vue", "svelte", "astro", "html"),
    *("css", "scss", "less", "go", "rs", "java", "kt", "kts", "scala", "groovy", "c", "h", "cc", "cpp", "cxx", "hpp"),
    *("cs", "fs", "swift", "m", "mm", "rb", "php", "pl", "lua", "r", "jl", "dart", "ex", "exs", "erl", "hs", "ml"),
    *("clj", "zig", "sh", "bash", "zsh", "sql", "tf", "proto"),
}
PLANS = "/.crew/plans/"


def protection(path: str) -> str:
    """The guard's rule that covers a write to `path`, or "". Letter case is ignored, as macOS does."""
    parts = path.lower().rstrip("/").split("/")
    name = parts[-1].rstrip("*")
    if ".git" in parts or name == ".git":
        return "git-folder"
    if name.endswith(".env") or name.startswith(".env."):
        return "" if name.endswith(".d.ts") or any(part in _TEMPLATES for part in name.split(".")) else "env-file"
    if name.endswith(_KEY_SUFFIXES) or name in _KEY_FILES or any(folder in parts for folder in _KEY_FOLDERS):
        return "key-file"
    return ""


def has_source_suffix(path: str) -> bool:
    stem, _, suffix = path.rpartition(".")
    return bool(stem) and suffix.lower() in _SOURCE


def is_source(path: str, root: str) -> bool:
    """Whether an absolute, normal path is code of the project at `root`. Documents and settings are not."""
    inside = path.removeprefix(root.rstrip("/") + "/")
    return inside != path and has_source_suffix(inside) and not inside.startswith((".claude/", ".crew/"))
