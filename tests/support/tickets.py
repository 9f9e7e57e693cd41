"""Made-up tickets, and a model that routes them, for tests of the archive."""

import json
import random

QUEUES = ["billing", "sales", "legal"]


def tickets(count, queues=QUEUES, seed=0, prefix="t"):
    """Each has words of its queue, words that all share, and one word of its own."""
    chance, made = random.Random(seed), []
    for n in range(count):
        queue = chance.choice(queues)
        words = [f"{queue}{chance.randrange(30)}" for _ in range(3)]
        words += [f"any{chance.randrange(50)}" for _ in range(5)]
        made.append(
            {"id": f"{prefix}{n}", "text": f"{' '.join(words)} own{prefix}{n}x", "label": queue}
        )
    return made


class Desk:
    def __init__(self, http, name, **spec):
        self._http, self.name, self._path = http, name, f"/models/{name}"
        self._send("PUT", self._path, json=spec or {"classes": QUEUES})

    def spec(self):
        return self._send("GET", self._path)

    def patch(self, **changes):
        return self._send("PATCH", self._path, json=changes)

    def predict(self, **body):
        return self._send("POST", "/predict", json={"model": self.name, **body})

    def feedback(self, **body):
        return self._send("POST", "/feedback", json={"model": self.name, **body})

    def teach(self, items):
        reply = self._send("POST", "/feedback/batch", json={"model": self.name, "items": items})
        assert reply["failed"] == 0, reply
        return reply["results"]

    def answers(self, items):
        """All of each prediction that does not depend on the model's name and revision."""
        texts = [{"text": item["text"]} for item in items]
        body = {"model": self.name, "items": texts, "remember": False}
        results = self._send("POST", "/predict/batch", json=body)["results"]
        return [(own["prediction"], own["score"], own["probabilities"]) for own in results]

    def accuracy(self, items):
        pairs = zip(self.answers(items), items, strict=True)
        return sum(answer[0] == item["label"] for answer, item in pairs) / len(items)

    def examples(self, **query):
        reply = self._http.get(f"{self._path}/examples", params=query).raise_for_status()
        return [json.loads(line) for line in reply.iter_lines()]

    def erase(self, **query):
        return self._send("DELETE", f"{self._path}/examples", params={"wait": 50, **query})

    def rebuild(self, **changes):
        return self._send("POST", f"{self._path}/rebuild?wait=50", json=changes)

    def rebuilt(self, wait=50):
        return self._send("GET", f"{self._path}/rebuild", params={"wait": wait})

    def stats(self):
        return self._send("GET", f"/stats/{self.name}")

    def figures(self):
        """The stats that a twin must share."""
        own = ("model", "incarnation", "revision", "amended_labels", "predictions", "contest")
        return {field: value for field, value in self.stats().items() if field not in own}

    def events(self):
        events = self._send("GET", f"{self._path}/events")["events"]
        return [(event["kind"], event["detail"]) for event in events]

    def checkpoint(self, title):
        return self._send("PUT", f"{self._path}/checkpoints/{title}")

    def roll_back(self, title):
        return self._send("POST", f"{self._path}/rollback", json={"checkpoint": title})

    def promote(self):
        return self._send("POST", f"{self._path}/promote")

    def export(self, **query):
        return self._http.get(f"{self._path}/export", params=query).raise_for_status().content

    def _send(self, method, path, **more):
        reply = self._http.request(method, path, **more)
        assert reply.is_success, reply.text
        return reply.json()
