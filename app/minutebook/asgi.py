"""Run Minutebook under your own ASGI server, or within your own Litestar app.

Live state is kept in one process's memory, so run one worker.
"""

from litestar import Litestar

from minutebook.common.clock import system_clock
from minutebook.config.loading import load_settings
from minutebook.server.mounting import Mount


class MinutebookPlugin(Mount):
    """Adds the API and the dashboard under `path`, and runs the background jobs in the host's lifespan.

    Any setting can be given as a keyword, such as `token`. The others come from the environment and
    `config.toml`. With `sync=False`, it reads no transcripts on this machine.
    """

    def __init__(self, path: str = "/activity", *, sync: bool = True, **settings: object) -> None:
        super().__init__(path, load_settings(**settings), system_clock, syncs=sync)


def create_app(*, sync: bool = True, **settings: object) -> Litestar:
    """The whole service, as `minutebook serve` runs it. It takes the keywords of `MinutebookPlugin`."""
    return MinutebookPlugin("/", sync=sync, **settings).as_app()
