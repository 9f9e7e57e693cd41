"""A client whose requests can be read."""

import json

import httpx

from driftline import Client


class Recorder(Client):
    """It keeps each body that it sends, and gets a blank result for each item."""

    def __init__(self):
        super().__init__()
        self.close()
        self.bodies = []
        self._http = httpx.Client(
            base_url="http://test", transport=httpx.MockTransport(self._take_in)
        )

    @property
    def sent(self):
        return json.loads(self.bodies[-1])

    def _take_in(self, request):
        self.bodies.append(request.content or b"{}")
        return httpx.Response(
            200, json={"results": [{} for _ in self.sent.get("items", ())], "failed": 0}
        )
