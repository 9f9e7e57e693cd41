"""The server's settings. Each is a variable DRIFTLINE_<NAME> and, but for the keys, a flag."""

import ipaddress
import os
import re
from pathlib import Path

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from app.errors import InvalidInput
from app.keys import Keys

PREFIX = "DRIFTLINE_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True)

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    workers: int = Field(default=1, ge=1)
    store: str = "sqlite:///driftline.db"
    wait_replicas: int = Field(default=0, ge=0)
    models: Path | None = None
    encoders: str = ""
    memory_mb: int = Field(default=1024, ge=1)
    api_keys: SecretStr = SecretStr("")  # no flag, since anyone can list a process's flags
    allow_keyless: bool = False
    allowed_hosts: str = ""
    log_requests: bool = False

    @property
    def keys(self) -> Keys:
        return Keys(self.api_keys.get_secret_value())

    @property
    def host_names(self) -> set[str]:
        return set(self.allowed_hosts.lower().replace(",", " ").split())

    def check_access(self) -> None:
        if not (self.keys or self.allow_keyless or _is_loopback(self.host)):
            raise InvalidInput(
                f"Listening on {self.host!r} would open every model to the network. Set "
                "DRIFTLINE_API_KEYS, or pass --allow-keyless (DRIFTLINE_ALLOW_KEYLESS=true)."
            )

    def as_environment(self) -> dict[str, str]:
        """For the workers, which inherit the keys."""
        shown = self.model_dump(exclude={"api_keys"}, exclude_none=True)
        return {PREFIX + name.upper(): str(value) for name, value in shown.items()}


def drop_injected_port() -> None:
    """Kubernetes puts the address of a Service named `driftline` into the variable for our port.

    It repeats the address in a second variable, which tells it from a user's mistake.
    """
    name = f"{PREFIX}PORT"
    link = re.fullmatch(r"(\w+)://.+:(\d+)", os.environ.get(name, ""))
    if link and os.environ.get(f"{name}_{link[2]}_{link[1].upper()}") == link[0]:
        del os.environ[name]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
