"""Methods by slot and name. The spec, `--set` and the Launch form all learn of a method from here."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

from ser_engine.errors import SpecError, unknown

SEARCH = "search"
_TRUTH = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}


@dataclass(frozen=True)
class Param:
    """A parameter of type `kind`, which also accepts its `words`, and "search" if it has a `grid`.

    `argument` is the estimator's name for it, or None if only the engine reads it. With `refit=False`, one fit
    serves every value.
    """

    default: Any
    kind: type = float
    low: float = 0
    high: float = math.inf
    words: tuple[str, ...] = ()
    grid: tuple[float, ...] = ()
    argument: str | None = ""
    refit: bool = True

    def checked(self, key: str, value: Any) -> Any:
        text = str(value).strip()
        words = (*self.words, *([SEARCH] if self.grid else []))
        if text.lower() in words:
            return text.lower()
        if self.kind is bool and text.lower() in _TRUTH:
            return _TRUTH[text.lower()]
        if self.kind is str and text and not words:
            return text
        accepted = ["true", "false"] if self.kind is bool else [f"'{word}'" for word in words]
        if self.kind in (int, float):
            try:
                number = float(text)
            except ValueError:
                number = math.nan
            if self.low <= number <= self.high and math.isfinite(number) and self.kind(number) == number:
                return self.kind(number)
            span = f"from {self.low:g} to {self.high:g}" if math.isfinite(self.high) else f"of at least {self.low:g}"
            accepted.insert(0, f"a {'whole ' * (self.kind is int)}number {span}")
        raise SpecError(f"{key} must be {' or '.join(accepted) or 'given'}, not '{text}'.")


@dataclass(frozen=True)
class Method:
    """`target` is a class, or "module:Class" to put off its import. Raise `version` when its results change."""

    summary: str
    target: str | Callable[..., Any] | None = None
    params: Mapping[str, Param] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)
    version: int = 1

    def resolve(self) -> Any:
        return resolve_name(self.target) if isinstance(self.target, str) else self.target

    def arguments(self, values: Mapping[str, Any]) -> dict[str, Any]:
        named = {name: self.params[name].argument for name in values}
        return {argument or name: values[name] for name, argument in named.items() if argument is not None}

    def build(self, values: Mapping[str, Any], seed: int = 0) -> Any:
        target = self.resolve()
        seeded = {"random_state": seed} if "random_state" in inspect.signature(target).parameters else {}
        return target(**self.fixed, **self.arguments(values), **seeded)


METHODS: dict[str, dict[str, Method]] = defaultdict(dict)


def register(slot: str, name: str, method: Method) -> None:
    METHODS[slot][name] = method


def spelled(kind: str, name: object, known: Mapping[str, Any]) -> str:
    """The known name that `name` is, whatever its letter case."""
    for candidate in known:
        if candidate.casefold() == str(name).strip().casefold():
            return candidate
    raise SpecError(unknown(kind, name, known))
