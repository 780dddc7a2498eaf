"""Where Minutebook keeps its own files."""

import os
from pathlib import Path

import platformdirs


def config_file() -> Path:
    if chosen := os.environ.get("MINUTEBOOK_CONFIG"):
        return Path(chosen).expanduser()
    return platformdirs.user_config_path("minutebook", appauthor=False) / "config.toml"


def default_database() -> Path:
    return platformdirs.user_data_path("minutebook", appauthor=False) / "minutebook.db"


def state_folder() -> Path:
    return platformdirs.user_state_path("minutebook", appauthor=False)


def prices_file() -> Path:
    return platformdirs.user_cache_path("minutebook", appauthor=False) / "prices.json"


def cursor_tokens_file() -> Path:
    """Cursor tells only its hook of a turn's tokens. The hook leaves them here, and sync reads them."""
    return state_folder() / "cursor-tokens.jsonl"
