import itertools
import math
import statistics


class ADWIN:
    """Keeps every bit. The buckets only say where the window may be cut."""

    def __init__(self, delta=0.002, warning_delta=0.5, clock=4):
        self.delta, self.warning_delta, self.clock = delta, warning_delta, clock
        self.buckets, self.t, self.state = [], 0, "stable"

    def update(self, error):
        self.t += 1
        self.buckets.append([int(error)])
        for size in (2**power for power in range(20)):
            alike = [i for i, bucket in enumerate(self.buckets) if len(bucket) == size]
            if len(alike) > 5:
                self.buckets[alike[0]] += self.buckets.pop(alike[1])
        if self.t % self.clock == 0:
            if any(change > 0 for change in self.changes(self.delta)):
                self.buckets, self.state = [], "stable"
                return "drift"
            while any(change < 0 for change in self.changes(self.delta)):
                del self.buckets[0]
            warns = any(change > 0 for change in self.changes(self.warning_delta))
            self.state = "warning" if warns else "stable"
        return self.state

    def changes(self, delta):
        """Of the error, from the older part to the newer, where they are beyond chance."""
        bits = list(itertools.chain(*self.buckets))
        variance = statistics.pvariance(bits)
        for cut in itertools.accumulate(map(len, self.buckets)):
            older, newer = bits[:cut], bits[cut:]
            if min(len(older), len(newer)) >= 5:
                m = 1 / (1 / len(older) + 1 / len(newer))
                surprise = math.log(2 / (delta / math.log(len(bits))))
                change = statistics.fmean(newer) - statistics.fmean(older)
                if abs(change) > math.sqrt(2 / m * variance * surprise) + 2 / (3 * m) * surprise:
                    yield change
