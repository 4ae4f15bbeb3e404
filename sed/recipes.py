"""The recipes by name, and their settings as JSON. Nothing here imports TensorFlow until `method` is called."""

from dataclasses import asdict, replace
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar

import msgspec

from sed.compact import recipe as compact
from sed.corpora.corpus import Corpus
from sed.errors import InputError
from sed.papers.espi2015 import recipe as espi2015
from sed.papers.wang2017 import recipe as wang2017

Recipe = wang2017.Recipe | espi2015.Recipe | compact.Recipe
AnyRecipe = TypeVar("AnyRecipe", bound=Recipe)

RECIPES: dict[str, Recipe] = {
    "dcase2017-baseline": wang2017.BASELINE,
    "wang2017": wang2017.WANG2017,
    "espi2015-dnn": espi2015.DNN,
    "espi2015-multires": espi2015.MULTIRES,
    "espi2015-cnn": espi2015.CNN,
    "compact": compact.COMPACT,
}


def named(name: str) -> Recipe:
    if name not in RECIPES:
        raise InputError(f"no recipe {name!r}; choose from {', '.join(RECIPES)}")
    return RECIPES[name]


def method(recipe: Recipe) -> ModuleType:
    """The module with this recipe's `train`, `tune` and `scorer`."""
    return import_module(f"{recipe.package}.method")


def protocol(recipe: Recipe) -> ModuleType:
    """The module with this recipe's `scenes`, `evaluate` and `cost`."""
    return import_module(f"{recipe.package}.protocol")


def for_corpus(recipe: AnyRecipe, corpus: Corpus) -> AnyRecipe:
    """The recipe at the corpus's sample rate, unless its paper fixes one."""
    if not recipe.follows_corpus_rate:
        return recipe
    return replace(recipe, front_end=replace(recipe.front_end, sample_rate=corpus.sample_rate))


def settings(recipe: Recipe) -> dict[str, Any]:
    """Every setting, as it would be read from JSON."""
    return msgspec.json.decode(msgspec.json.encode(asdict(recipe)))  # by itself, msgspec omits unset defaults


def from_settings(recipe_type: type[AnyRecipe], values: dict[str, Any]) -> AnyRecipe:
    try:
        return msgspec.convert(values, recipe_type)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting: {str(error).replace('$.', '')}") from error


def override(recipe: AnyRecipe, changes: dict[str, Any]) -> AnyRecipe:
    """A copy with settings changed, by dotted names such as `schedule.epochs` or `contexts.gunshot`."""
    values = settings(recipe)
    for name, value in changes.items():
        group, _, key = name.partition(".")
        open_ended = bool(key) and isinstance(getattr(recipe, group, None), dict)
        if not (
            open_ended or name in flattened(values) or (name in values and isinstance(getattr(recipe, name), dict))
        ):
            raise InputError(f"no setting {name!r}; there are: {', '.join(flattened(values))}")
        (values[group] if key else values)[key or group] = value
    return from_settings(type(recipe), values)


def flattened(values: dict[str, Any]) -> dict[str, Any]:
    """Nested settings by their dotted names."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= {f"{name}.{key}": inner for key, inner in value.items()} if isinstance(value, dict) else {name: value}
    return flat
