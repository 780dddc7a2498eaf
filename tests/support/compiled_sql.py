"""Each test has new engines, and compiling their statements again would take a fifth of the run."""

from sqlalchemy import Engine, event


class _ByDialectType(dict):
    """SQLAlchemy's keys begin with the engine's own dialect object."""

    def get(self, key):
        return super().get((type(key[0]), *key[1:]))

    def __setitem__(self, key, compiled):
        super().__setitem__((type(key[0]), *key[1:]), compiled)


def share_among_engines():
    cache = _ByDialectType()

    @event.listens_for(Engine, "engine_connect")
    def use_cache(connection):
        connection.execution_options(compiled_cache=cache)
