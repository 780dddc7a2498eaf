"""Change `config.toml`, and keep its comments and its order."""

import tomlkit

from minutebook.config import paths
from minutebook.errors import BadSetting


def save_settings(changes: dict[str, object]) -> None:
    path = paths.config_file()
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # It may come to hold a token.
        path.touch(mode=0o600)
        document = tomlkit.parse(path.read_text(encoding="utf-8-sig"))
        document.update({name: value for name, value in changes.items() if name in document})
        # At the top, since further down a new one could part a comment from its table.
        new = {name: value for name, value in changes.items() if name not in document}
        path.write_text(tomlkit.dumps(new) + tomlkit.dumps(document), encoding="utf-8")
    except OSError as error:
        raise BadSetting(f"Can't write the settings in {path}: {error.strerror}.") from None
