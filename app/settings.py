"""The server's settings. Each is a flag of `driftline serve` and a variable DRIFTLINE_<NAME>."""

from pathlib import Path

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict

PREFIX = "DRIFTLINE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1)
    store: str = "sqlite:///driftline.db"
    models: Path | None = None
    memory_mb: int = Field(default=1024, ge=1)

    def as_environment(self) -> dict[str, str]:
        return {PREFIX + name.upper(): str(value) for name, value in self if value is not None}
