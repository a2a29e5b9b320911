"""Finding and reading recipes: ours, then the user's, then the project's."""

from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, replace

from proofcrew.config.files import DATA, parse_toml, read_text, user_folder, validate
from proofcrew.config.roles import require_role
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.recipes import KINDS, Recipe, Stage
from proofcrew.model.roles import Role

PROJECT_FOLDER = ".crew/recipes"


class _StageTable(Struct, frozen=True):
    name: str = ""
    kind: str = ""
    role: str = ""
    prompt: str = ""
    command: str = ""


class _RecipeFile(Struct, frozen=True):
    stages: list[str | _StageTable]
    description: str = ""
    aliases: list[str] = []
    fail_first: bool = False
    strict: bool = False
    skips: list[str] = []
    needs_plan: bool = False


def _stage(given: str | _StageTable, roles: Mapping[str, Role]) -> Stage:
    table = _StageTable(name=given) if isinstance(given, str) else given
    named = table.name.lower()
    implied = "shell" if table.command else "role" if table.role and named not in KINDS else named
    kind = table.kind.lower() or implied
    if kind not in KINDS:
        raise unknown("stage", kind, KINDS)
    if (kind == "role" and not table.role) or (kind == "shell") != bool(table.command):
        raise CrewError("a role stage needs a `role`, and only a shell stage has a `command`; correct it")
    role = require_role(roles, table.role) if table.role else None
    name = named or (role.name if role and kind == "role" else kind)
    writes = kind == "role" and role is not None and role.writes
    return Stage(name, kind, role.name if role else "", table.prompt, table.command, writes)


def read_recipe(path: Path, roles: Mapping[str, Role]) -> Recipe:
    file = validate(parse_toml(read_text(path), path), _RecipeFile, path)
    try:
        if not 0 < len(file.stages) <= 100:
            raise CrewError("a recipe has 1 to 100 stages; correct `stages`")
        stages = [_stage(stage, roles) for stage in file.stages]
    except CrewError as error:
        raise CrewError(f"{path}: {error}") from None
    source = "" if path.is_relative_to(DATA) else str(path)
    return replace(Recipe(path.stem.lower(), [], source=source), **{**asdict(file), "stages": stages})


def recipe_files(root: Path | None) -> dict[str, Path]:
    folders = [DATA / "recipes", user_folder() / "recipes", *([root / PROJECT_FOLDER] if root else [])]
    paths = (path for folder in folders for path in sorted(folder.glob("[!.]*")) if path.suffix.lower() == ".toml")
    return {path.stem.lower(): path for path in paths}


def all_recipes(root: Path, roles: Mapping[str, Role]) -> tuple[list[Recipe], list[str]]:
    """Those that can be read, and what is wrong with the others."""
    found, problems = list[Recipe](), list[str]()
    for path in recipe_files(root).values():
        try:
            found.append(read_recipe(path, roles))
        except CrewError as error:
            problems.append(str(error))
    return found, problems


def load_recipe(root: Path | None, name: str, roles: Mapping[str, Role]) -> Recipe:
    files = recipe_files(root)
    if name.lower() in files:
        return read_recipe(files[name.lower()], roles)
    for path in files.values():
        if name.lower() in (recipe := read_recipe(path, roles)).aliases:
            return recipe
    raise unknown("recipe", name, files)


def without(recipe: Recipe, skipped: Collection[str]) -> Recipe:
    return replace(recipe, stages=[s for s in recipe.stages if s.name not in skipped and s.kind not in skipped])
