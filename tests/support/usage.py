"""Requests in each agent's format, and what is reported of them."""

from tests.support.transcripts import assistant, codex, codex_event

FIGURES = ("requests", "input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens")


def answer(time, request="m1", model="claude-sonnet-4-5", fields=None, **usage):
    message = {"id": request, "model": model, "usage": {"input_tokens": 100, "output_tokens": 10, **usage}}
    return assistant(time, message=message, **fields or {})


def _figures(given):
    return {"input_tokens": given, "cached_input_tokens": given // 5, "output_tokens": given // 10}


def token_count(time, total, last=100, **fields):
    info = {"total_token_usage": _figures(total), "last_token_usage": last and _figures(last)}
    return codex_event(time, "token_count", info=info, **fields)


def usage_record(time, response):
    return codex("token_usage_record", time, response_id=response, model="gpt-5", usage=_figures(100))


async def report(ledger, by="agent", days=7):
    return await ledger.backend.usage(by, days=days)


async def used(ledger, by="agent", days=7):
    """After a sync: for each key, its requests, input, cache reads, cache writes and output."""
    await ledger.sync()
    rows = (await report(ledger, by, days)).rows
    return {row.key: tuple(getattr(row, name) for name in FIGURES) for row in rows}
