"""Whether notifications get through."""

from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from minutebook.common.clock import Clock, format_instant
from minutebook.common.digests import digest
from minutebook.config.settings import Settings
from minutebook.notify import record, targets
from minutebook.notify.notifier import send_and_record


class TargetCheck(Struct):
    """A target, by its address's scheme. `failed_at` is None for an address that is wrong in itself."""

    target: str
    error: str | None = None
    failed_at: str | None = None


def check_targets(settings: Settings, clock: Clock, sends_test: bool) -> list[TargetCheck]:
    checks = {url: TargetCheck(targets.name_of(url), targets.problem_with(url)) for url in settings.notify}
    usable = [url for url, check in checks.items() if check.error is None]
    if sends_test:
        text = f"This is a test from {settings.machine}."
        with ThreadPoolExecutor() as pool:
            problems = pool.map(lambda url: send_and_record(url, "Minutebook", text, clock), usable)
            for url, problem in zip(usable, problems, strict=True):
                checks[url].error = problem
    failures = record.read().failures
    for url in usable:
        if failure := failures.get(digest(url)):
            checks[url].error = failure.error
            checks[url].failed_at = format_instant(failure.at)
    return list(checks.values())
