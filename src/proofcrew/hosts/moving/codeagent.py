"""omo's `models.json`. It holds for all of a user's projects, and so do the settings made from it."""

from collections.abc import Iterator
from pathlib import Path

from proofcrew.backends.registry import CLIS
from proofcrew.hosts.moving.found import Found, JsonFile, Left, Scene, Setting, no_such_role
from proofcrew.model.roles import find_role

_NO_BACKEND = f"its backend is not one of {', '.join(CLIS)}"


def _default(backend: str, model: str, scene: Scene) -> Iterator[Found]:
    if backend not in CLIS:
        yield Left("default_backend" if backend else "default_model", _NO_BACKEND)
        return
    yield Setting("default_backend", (), {"backend": backend}, for_user=True)
    if model and scene.user.get("backend", backend) != backend:
        yield Left("default_model", "it belongs to default_backend, and you have set another backend")
    elif model:  # not as `model`, which would put every category and tier out of action
        yield Setting("default_model", ("categories",), {"standard": [{"backend": backend, "model": model}]}, True)


def _agent(file: JsonFile, name: str, default: str, scene: Scene) -> Iterator[Found]:
    what = f"agents.{name}"
    route = {
        "backend": file.text("agents", name, "backend").lower() or default,
        "model": file.text("agents", name, "model"),
        "effort": (file.text("agents", name, "reasoning") or file.text("agents", name, "reasoning_effort")).lower(),
    }
    if file.take("agents", name, "yolo"):
        yield Left(f"{what}.yolo", "not obeyed: crew never lifts a role's limits or the sandbox")
    if (role := find_role(scene.user_roles, name) or find_role(scene.roles, name)) is None:
        yield no_such_role(what, name)
    elif route["backend"] not in CLIS:
        yield Left(what, _NO_BACKEND)
    else:  # the user's settings must not name a role that only this project has
        values = {key: value for key, value in route.items() if value}
        yield Setting(what, ("roles", role.name), values, for_user=role.name in scene.user_roles)


def read_models(path: Path, scene: Scene) -> Iterator[Found]:
    file = JsonFile(path)
    backend, model = file.text("default_backend").lower(), file.text("default_model")
    if backend or model:
        yield from _default(backend, model, scene)
    for name in file.names("agents"):
        yield from _agent(file, name, backend, scene)
    for table in ("agents", "backends"):
        for name in file.names(table):
            if file.text(table, name, "base_url"):
                why = "the code goes to the CLI's own vendor until you set this address in its [backends.NAME] `env`"
                yield Left(f"{table}.{name}.base_url", why)
    yield from file.rest()
