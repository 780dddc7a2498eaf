from minutebook.common.clock import DAY, MINUTE, parse_instant


class FakeClock:
    def __init__(self, start):
        self.now = parse_instant(start)

    def __call__(self):
        return self.now

    def advance(self, days=0, minutes=0, ms=0):
        self.now += days * DAY + minutes * MINUTE + ms


def stamp(time):
    """`10:00` or `10:00:30` on the recordings' day, or a whole timestamp as it is."""
    return time if "T" in time else f"2026-12-25T{time}{':00' if len(time) == 5 else ''}Z"


def minute(time):
    return parse_instant(stamp(time)) // MINUTE
