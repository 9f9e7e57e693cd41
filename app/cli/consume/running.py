"""Keeping a consumer in its group until it is to stop."""

from collections.abc import Callable
from contextlib import suppress

from app.cli.consume.pipeline import Pipeline, Plan
from app.cli.consume.queue import Queue, QueueLost
from app.cli.consume.route import BatchRoute
from app.cli.consume.status import Status
from app.cli.consume.stopping import Backoff, Stopped, stop_on_signals


def run(new_queue: Callable[[], Queue], route: BatchRoute, plan: Plan) -> None:
    """After a failure of the queue, start again as a new member: the way back from a kill."""
    with stop_on_signals() as stop, suppress(Stopped):
        status, backoff = Status(), Backoff(stop)
        while True:
            queue, settled = new_queue(), status.counts.total()
            try:
                route.check(stop)
                queue.join()
                Pipeline(queue, route, plan, status, stop).run()
                return
            except QueueLost as error:
                reason = str(error)
            finally:
                queue.leave()
            if status.counts.total() > settled:
                backoff.reset()
            backoff.pause(reason)
