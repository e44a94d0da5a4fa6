"""Validates nodes against models. It keeps the valid part of a node, so that later checks can still run."""

from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dawnline.model.diagnostics import Diagnostic
from dawnline.model.fields import Keys
from dawnline.project.problems import InvalidKeys, NameSuggestions
from dawnline.project.yaml.error_messages import describe, known_keys
from dawnline.project.yaml.nodes import YamlNode

_M = TypeVar("_M", bound=BaseModel)


@dataclass
class Validator:
    """Validates the parts of one file."""

    problems: list[Diagnostic]
    hints: NameSuggestions
    invalid_keys: InvalidKeys = field(default_factory=InvalidKeys)

    def report(self, node: YamlNode, message: str) -> None:
        self.problems.append(node.problem(message))

    def validate(self, model: type[_M], node: YamlNode, at: Keys = ()) -> tuple[_M | None, YamlNode]:
        """Reports every problem of the node at `at`. Returns the model and the node without the invalid values."""
        try:
            return model.model_validate(node.plain()), node
        except ValidationError as failure:
            self._report_errors(model, node, at, failure.errors(include_url=False))
        return self.salvage(model, node, at)

    def salvage(self, model: type[_M], node: YamlNode, at: Keys) -> tuple[_M | None, YamlNode]:
        """Drops invalid values until the rest is valid. The model is None if a required value was dropped."""
        while True:
            try:
                return model.model_validate(node.plain()), node
            except ValidationError as failure:
                paths = {node.find(error["loc"])[1] for error in failure.errors(include_url=False)}
            for path in paths:
                self.invalid_keys.add((*at, *path))
            if () in paths:
                return None, node
            node = node.without(paths)

    def _report_errors(self, model: type[BaseModel], node: YamlNode, at: Keys, errors: list[ErrorDetails]) -> None:
        meant = {
            keys for error in errors if error["type"] == "extra_forbidden" for keys in self._meant(model, node, error)
        }
        for keys in meant:
            self.invalid_keys.add((*at, *keys))
        for error in errors:
            if error["type"] != "missing" or error["loc"] not in meant:
                found, path = node.find(error["loc"])
                keys = (*at, *path, *(error["loc"][-1:] if error["type"] == "missing" else ()))
                self.problems.append(found.problem(describe(error, (*at, *path), model, self.hints), keys))

    def _meant(self, model: type[BaseModel], node: YamlNode, error: ErrorDetails) -> list[Keys]:
        """Lists the absent keys of which an unknown key may be a misspelling."""
        parent, name = error["loc"][:-1], str(error["loc"][-1])
        known = known_keys(model, parent)
        present = node.find(parent)[0].entries
        return [
            (*parent, key)
            for key in known
            if key not in present and (len(known) == 1 or self.hints.nearest(name, [key]))
        ]
