"""What must hold once the faults are over."""

from collections import Counter
from collections.abc import Iterator, Sequence

from benchmarks.chaos.traffic import DEFAULT, ETA, HOLDING, LAMBDA, LEDGER, SPECS, Receipt, labelled
from driftline import Client
from learners import GDLC

_ALL = 10**9

Rewinds = Sequence[tuple[float, float]]


def is_excused(sent_at: float, acknowledged_at: float, rewinds: Rewinds) -> bool:
    """Whether an older file may have taken it back."""
    return any(start <= acknowledged_at and sent_at <= end for start, end in rewinds)


def owed(receipts: Sequence[Receipt], rewinds: Rewinds) -> list[Receipt]:
    return [own for own in receipts if not is_excused(own.sent_at, own.acknowledged_at, rewinds)]


def problems(
    clients: Sequence[Client], sent: Sequence[Receipt], kept: Sequence[Receipt]
) -> Iterator[str]:
    yield from _problems_of_held_labels(clients[0], _rows(kept, HOLDING))
    for model in SPECS:
        first, *others = (_as_held(client, model) for client in clients)
        if any(other != first for other in others):
            yield f"The servers hold different models '{model}'."
        if skipped := clients[0].stats(model)["skipped_events"]:
            yield f"{skipped} events of '{model}' were skipped."

    if predictions := sum(receipt.lost_predictions for receipt in kept if receipt.model != HOLDING):
        yield f"{predictions} acknowledged predictions were gone when their labels came."
    least, most = (1 + len(_rows(receipts, DEFAULT)) for receipts in (kept, sent))
    if not least <= (labels := clients[0].stats(DEFAULT)["labels"]) <= most:
        yield f"'{DEFAULT}' has {labels} labels, and not {least} to {most}."

    weights = clients[0].weights(LEDGER, limit=_ALL)
    ledger = {int(name[3:]): abs(w) for name, w in weights.items() if name.startswith("own")}
    if lost := _rows(kept, LEDGER) - ledger.keys():
        yield f"{len(lost)} acknowledged labels were lost."
    if doubled := [row for row, weight in ledger.items() if weight > 1.001 * ETA]:
        yield f"{len(doubled)} labels were doubled."

    replay = GDLC(eta=ETA, lambda_=LAMBDA)
    examples = [labelled(row) for row in sorted(ledger, key=ledger.__getitem__)]
    replay.learn_many([x for x, _ in examples], [y for _, y in examples])
    if replay.weights() != weights:
        yield "The ledger differs from a replay in one process."


def _problems_of_held_labels(client: Client, rows: set[int]) -> Iterator[str]:
    held, before = client.stats(HOLDING)["held"], _times_learned(client)
    client.update_model(HOLDING, {"on_expiry": None})
    after = _times_learned(client)
    if (released := after.total() - before.total()) != held:
        yield f"'{HOLDING}' counted {held} held labels, and had {released}."
    if lost := [row for row in rows if not after[row]]:
        yield f"{len(lost)} held labels were lost."
    if doubled := [row for row, times in after.items() if times > 1]:
        yield f"{len(doubled)} held labels were doubled."


def _times_learned(client: Client) -> Counter[int]:
    weights = client.weights(HOLDING, limit=_ALL).items()
    return Counter({int(f[3:]): round(abs(w) / ETA) for f, w in weights if f.startswith("own")})


def _rows(receipts: Sequence[Receipt], model: str) -> set[int]:
    return {row for receipt in receipts if receipt.model == model for row in receipt.rows}


def _as_held(client: Client, model: str) -> object:
    answer = client.predict(model, features=labelled(0)[0], remember=False)
    return answer, client.weights(model, limit=_ALL)
