"""What must hold once the faults are over."""

from collections.abc import Iterator, Sequence

from benchmarks.chaos.traffic import DEFAULT, ETA, LAMBDA, LEDGER, Receipt, labelled
from driftline import Client
from learners import GDLC

_ALL = 10**9


def owed(receipts: Sequence[Receipt], rewinds: Sequence[tuple[float, float]]) -> list[Receipt]:
    """All but those that an older file may have taken back."""
    return [
        receipt
        for receipt in receipts
        if not any(a <= receipt.acknowledged_at and receipt.sent_at <= b for a, b in rewinds)
    ]


def problems(
    clients: Sequence[Client], sent: Sequence[Receipt], kept: Sequence[Receipt]
) -> Iterator[str]:
    for model in (LEDGER, DEFAULT):
        first, *others = (_as_held(client, model) for client in clients)
        if any(other != first for other in others):
            yield f"The servers hold different models '{model}'."
        if skipped := clients[0].stats(model)["skipped_events"]:
            yield f"{skipped} events of '{model}' were skipped."

    if predictions := sum(receipt.lost_predictions for receipt in kept):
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


def _rows(receipts: Sequence[Receipt], model: str) -> set[int]:
    return {row for receipt in receipts if receipt.model == model for row in receipt.rows}


def _as_held(client: Client, model: str) -> object:
    answer = client.predict(model, features=labelled(0)[0], remember=False)
    return answer, client.weights(model, limit=_ALL)
