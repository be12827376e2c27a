"""The base of every group of settings."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from ramangraph.spectra.errors import RamangraphError


class Section(BaseModel):
    """Frozen, checked settings that refuse a misspelt name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def plain(self) -> dict[str, Any]:
        """As TOML and JSON can hold it."""
        return self.model_dump(mode="json", exclude_none=True)

    def changed(self, **changes: Any) -> Self:
        """A copy with some settings changed. A dict given for a nested section changes only what it names."""
        if not changes:
            return self
        values = self.model_dump()
        for name, value in changes.items():
            nested = isinstance(getattr(self, name, None), Section) and isinstance(value, dict)
            values[name] = values[name] | value if nested else value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            name = ".".join(str(part) for part in first["loc"])
            problem = "there is no such setting" if first["type"] == "extra_forbidden" else first["msg"]
            raise RamangraphError(f"Setting {name}".strip() + f": {problem.removeprefix('Value error, ')}") from None
