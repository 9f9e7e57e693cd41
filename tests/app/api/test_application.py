import httpx
import pytest

from app.api.application import create_app
from app.api.timings import Timings
from app.settings import Settings
from tests.support.replies import assert_error

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize("request_line", ["POST /predict", "GET /stats"])
async def test_a_fault_in_a_route_has_our_error_shape(request_line):
    # Without its lifespan the application has no worker, so every route meets a fault.
    transport = httpx.ASGITransport(create_app(Settings(), Timings.blank()))
    async with httpx.AsyncClient(transport=transport, base_url="http://localhost") as http:
        assert_error(await http.request(*request_line.split()), 500, "internal_error")
