"""The yardstick: a FastAPI route that only parses the body, served as Driftline is."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import httpx
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

from benchmarks.processes import Process, free_port

app = FastAPI()


class Body(BaseModel):
    model: str
    features: dict[str, Any]
    label: int | None = None
    remember: bool = True


@app.post("/predict")
async def predict(body: Body) -> dict[str, str]:
    return {"model": body.model}


class BareServer(Process):
    def __init__(self, folder: Path) -> None:
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        project = {"PYTHONPATH": str(Path(__file__).parents[2])}
        super().__init__(folder, [sys.executable, "-m", __name__, str(port)], project)

    def is_ready(self) -> bool:
        with suppress(httpx.TransportError):
            return bool(httpx.get(self.url))
        return False


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[1]), access_log=False, log_level="warning")
