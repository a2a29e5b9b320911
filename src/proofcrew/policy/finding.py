"""What a `find` would pick, and the commands that it would start."""

import itertools

_MOST_PATHS = 64
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath", "-wholename")
_OTHER_TESTS = ("-regex", "-iregex", "-empty", "-newer", "-mtime", "-mmin", "-atime", "-size", "-xtype", "-lname")


def folders(arguments: list[str]) -> list[str]:
    """Where it starts. Options such as `-L` come before those, and its tests after."""
    before_tests = itertools.takewhile(lambda word: not (word.startswith("-") and len(word) > 2), arguments)
    return [word for word in before_tests if not word.startswith("-") and word not in ("(", "!")] or ["."]


def _name_tests(arguments: list[str]) -> list[int]:
    return [at for at, word in enumerate(arguments[:-1]) if word in _NAME_TESTS and arguments[at + 1] != "*"]


def takes_all(arguments: list[str]) -> bool:
    return not _name_tests(arguments) and not any(word in _OTHER_TESTS for word in arguments)


def _left_out(arguments: list[str]) -> set[int]:
    """The places of the tests that say what to pass over: those before `-prune -o`, and those that are negated."""
    pruned = [
        at for at, pair in enumerate(itertools.pairwise(arguments)) if pair in (("-prune", "-o"), ("-prune", ")"))
    ]
    places, negated_group = set(range(max(pruned, default=0))), False
    for at, (before, word) in enumerate(itertools.pairwise(arguments), 1):
        if negated_group or before in ("!", "-not"):
            places.add(at)
            negated_group = word == "(" or (negated_group and word != ")")
    return places


def picked(arguments: list[str]) -> list[str]:
    """Paths that stand for what it finds: its folders if it takes all, or else the names that it asks for in them."""
    if takes_all(arguments):
        return folders(arguments)
    left_out = _left_out(arguments)
    names = [arguments[at + 1] for at in _name_tests(arguments) if at not in left_out]
    pairs = itertools.product(folders(arguments), names)
    return [f"{folder}/**/{name}" for folder, name in itertools.islice(pairs, _MOST_PATHS)]


def started(arguments: list[str]) -> list[list[str]]:
    """The command of each `-exec`, with its `{}` as written."""
    commands: list[list[str]] = []
    rest = iter(arguments)
    for word in rest:
        if word in ("-exec", "-execdir"):
            commands.append(list(itertools.takewhile(lambda part: part not in (";", "+"), rest)))
    return commands
