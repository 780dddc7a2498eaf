import pytest

from minutebook.ledger import sweeping
from minutebook.store.db.database import open_store
from tests.support.ledger import LedgerProbe
from tests.support.postgresql import on_both_databases, on_sqlite
from tests.support.transcripts import append, claude_file, user

pytestmark = [pytest.mark.anyio, on_both_databases]


async def sweep(ledger, days=180, **options):
    return await sweeping.sweep(ledger.store, days, ledger.clock(), **options)


async def test_the_sweep_deletes_in_batches_up_to_the_cutoff_and_keeps_the_session(ledger, monkeypatch):
    monkeypatch.setattr(sweeping, "BATCH", 2)
    await ledger.start("a")
    await ledger.post("a", "17:55", "17:56", "17:57", "17:58", "17:59:59", "18:00")
    ledger.clock.advance(days=180)
    assert await sweep(ledger, dry_run=True) == sweeping.Sweep(5, "2026-12-25T18:00:00.000Z", dry_run=True)
    assert await sweep(ledger, days=0) == sweeping.Sweep(0, None)
    assert (await sweep(ledger)).deleted == 5
    assert await ledger.minutes() == {"a": "18:00"}


async def test_a_swept_session_does_not_come_back_as_a_flat_span(ledger):
    await ledger.start("a", "2026-12-01T10:00Z")
    await ledger.post("a", "2026-12-01T10:00Z", "10:00")
    await ledger.real.heartbeat("a")
    ledger.clock.advance(days=181)
    await sweep(ledger)
    assert await ledger.entries(days=400) == []
    assert (await ledger.session("a")).active_minutes == 0


async def test_a_session_whose_minutes_were_dropped_as_expired_does_not_fall_back(ledger):
    for name in ("posted", "s1"):
        await ledger.start(name, "2026-01-01T10:00Z")
        await ledger.real.end(name, "2026-01-22T10:00Z")
    assert (await ledger.post("posted", "2026-01-01T10:00Z")).skipped_expired == 1
    append(claude_file(), user("2026-01-01T10:00Z"))
    await ledger.sync()
    assert await ledger.entries(days=400) == []


@on_sqlite
async def test_a_scheduled_sweep_of_over_half_the_rows_writes_one_backup_first(
    sqlite_path, settings, clock, caplog
):
    async with open_store(str(sqlite_path)) as store:
        ledger = LedgerProbe(store, settings, clock)
        await ledger.start("a", "2026-12-01T10:00Z")
        await ledger.post("a", "2026-12-01T09:00-01:00", "10:00", "10:01")
        clock.advance(days=170)
        assert (await sweep(ledger, scheduled=True)).deleted == 1
        assert list(sqlite_path.parent.glob("*.bak")) == []
        clock.advance(days=3650)
        assert (await sweep(ledger, scheduled=True)).deleted == 2
    [backup] = sqlite_path.parent.glob("*.bak")
    assert str(backup) in caplog.text
    async with open_store(str(backup)) as store:
        assert await LedgerProbe(store, settings, clock).minutes() == {"a": "10:00 10:01"}
