import asyncio

import pytest

from app.api.admission import Admission
from app.errors import Overloaded
from app.limits import BODY_BYTES, MIB

pytestmark = pytest.mark.anyio


async def test_large_bodies_take_turns_and_only_so_many_wait():
    admission, may_end, at_work, most = Admission(), asyncio.Event(), [], []

    async def request():
        async with admission.turn(BODY_BYTES):
            at_work.append(1)
            most.append(len(at_work))
            await may_end.wait()
            await asyncio.sleep(0)
            at_work.pop()

    requests = asyncio.gather(*(request() for _ in range(12)), return_exceptions=True)
    await asyncio.sleep(0)
    async with admission.turn(MIB):  # a smaller one passes them
        may_end.set()
    assert [type(outcome) for outcome in await requests] == [type(None)] * 10 + [Overloaded] * 2
    assert max(most) == 2
