"""Which mode a prompt asks for. Only its very start counts, so that a mention never sets one off."""


def prefixed(prompt: str, words: list[str]) -> str | None:
    """What follows `WORD:` at the start of the prompt; None if it does not start so."""
    head, colon, task = prompt.lstrip("\ufeff").strip().replace("\uff1a", ":", 1).partition(":")
    if not colon or "\n" in head or task.startswith((":", "//")):  # `ralph::run` is code, `ulw://` an address
        return None
    return task.strip() if head.rstrip().casefold() in _folded(words) else None


def alone(prompt: str, words: list[str]) -> bool:
    """Whether the prompt is one of `words` and no more but a courtesy, or has it as a prefix."""
    said = prompt.lstrip("\ufeff").strip().rstrip(".!").casefold()
    before, _, last = said.rpartition(" ")
    said = before.rstrip(", ") if last in ("please", "now", "thanks") else said
    return said in _folded(words) or prefixed(prompt, words) is not None


def crew_command(prompt: str) -> tuple[str, str] | None:
    """The subcommand and the rest, of `/crew:NAME REST` or `/crew NAME REST`."""
    prompt = prompt.strip()
    if not prompt.startswith(("/crew:", "/crew ")):
        return None
    name, *rest = prompt[len("/crew:") :].split(maxsplit=1) or [""]
    return name.lower(), "".join(rest)


def _folded(words: list[str]) -> set[str]:
    return {word.strip().removesuffix(":").casefold() for word in words}
