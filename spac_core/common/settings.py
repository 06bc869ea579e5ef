"""The base of every typed config."""

from pydantic import BaseModel, ConfigDict


class Settings(BaseModel):
    """Immutable, and refuses names it does not know."""

    model_config = ConfigDict(extra="forbid", frozen=True)
