"""Deciding who plays each role. Being installed never gets a second backend the code: the settings must name it."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase

from proofcrew.config.roles import require_role
from proofcrew.model.agents import Offer
from proofcrew.model.errors import CrewError, unknown
from proofcrew.model.roles import Role
from proofcrew.model.runs import Casting
from proofcrew.model.settings import Category, RolePin, Route, Settings

_STRONGER: dict[Category, tuple[Category, ...]] = {
    "quick": ("standard", "deep", "ultrabrain"),
    "standard": ("deep", "ultrabrain"),
    "visual-engineering": ("deep", "ultrabrain"),
    "deep": ("ultrabrain",),
    "ultrabrain": (),
}


class Router:
    def __init__(self, settings: Settings, offers: Mapping[str, Offer]) -> None:
        self._settings, self._offers = settings, offers
        routes = [*settings.roles.values(), *(route for routes in settings.categories.values() for route in routes)]
        self._named = [name for name in (settings.backend, *settings.allow, *(r.backend for r in routes)) if name]
        for name in self._named:
            if name not in offers:
                raise unknown("backend", name, offers)
        own = [name for name in settings.backends if offers[name].kind != name]  # not a tweak to a built-in one
        candidates = [*own, *(route.backend for listed in settings.categories.values() for route in listed), *offers]
        self.default = settings.backend or next((name for name in candidates if self._usable(Route(name))), "")

    def _usable(self, route: Route) -> bool:
        offer = self._offers.get(route.backend)
        if offer is None or not offer.installed:
            return False
        names = [name.lower() for name in (offer.name, offer.vendor, route.model, str(route)) if name]
        return not any(fnmatchcase(name, pattern.lower()) for name in names for pattern in self._settings.exclude)

    def unasked(self) -> list[Offer]:
        """Installed backends that nothing has allowed yet."""
        named = {self.default, *self._named}
        return [offer for name, offer in self._offers.items() if name not in named and self._usable(Route(name))]

    def _completed(self, route: Route, category: Category) -> Route:
        offer = self._offers.get(route.backend or self.default)
        if offer is None:
            return route
        usual = Route() if route.model else offer.defaults[category]
        return Route(offer.name, route.model or usual.model, route.effort or usual.effort)

    def _routes(self, wanted: Iterable[Route], category: Category) -> list[Route]:
        return list(dict.fromkeys(filter(self._usable, (self._completed(route, category) for route in wanted))))

    def _ladder(self, category: Category, pin: RolePin) -> list[Route]:
        listed = self._settings.categories.get(category)
        if pin.backend or not listed:
            listed = [Route(pin.backend)] if pin.backend else [Route(), *map(Route, self._settings.allow)]
        return self._routes((Route(r.backend, r.model, pin.effort or r.effort) for r in listed), category)

    def casting(self, role: Role, pin: RolePin) -> Casting:
        category = pin.category or role.category
        if model := pin.model or ("" if pin.backend not in ("", self.default) else self._settings.model):
            return Casting(self._routes([Route(pin.backend, model, pin.effort)], category))
        # If the settings exclude all of a category's models, the nearest other category stands in.
        nearest: tuple[Category, ...] = (category, *_STRONGER[category], "deep", "standard", "quick")
        routes = next(filter(None, (self._ladder(other, pin) for other in nearest)), list[Route]())
        if role.model and routes and self._offers[routes[0].backend].kind == "claude":
            own = self._routes([Route(routes[0].backend, role.model, pin.effort)], category)
            return Casting([*own, *routes[1:]] if own else routes)
        listed = self._settings.categories  # from a list of the user's, only up to another
        above: list[Category] = [other for other in _STRONGER[category] if other in listed or category not in listed]
        ladders = [ladder for other in above if (ladder := self._ladder(other, pin)) not in ([], routes)]
        other_model = (ladder for ladder in ladders if str(ladder[0]) != str(routes[0]))
        return Casting(routes, next(other_model, ladders[-1] if ladders else []))

    def cast(self, roles: Mapping[str, Role]) -> dict[str, Casting]:
        pins = {require_role(roles, name).name: pin for name, pin in self._settings.roles.items()}
        return {name: self.casting(role, pins.get(name, RolePin())) for name, role in roles.items()}

    def nobody(self, role: str) -> CrewError:
        """The error for a role that has no route."""
        if missing := [name for name in self._named if not self._offers[name].installed]:
            return CrewError(f"the backend {missing[0]!r} is not installed; install it, or correct its `command`")
        if not any(offer.installed for offer in self._offers.values()):
            return CrewError(
                "no coding CLI is installed; install one (`npm install -g @anthropic-ai/claude-code`) and log in,"
                " or try `crew demo`"
            )
        return CrewError(f"the settings exclude every model that could play {role}; shorten `exclude`")
