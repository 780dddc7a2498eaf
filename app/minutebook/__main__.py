"""The `minutebook` command."""

import atexit
import gc
import io
import sys


def main() -> None:
    # An agent waits for its hook, so that must not pay for loading the other commands.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from minutebook.hook.send import run

        run(" ".join(sys.argv[2:]))
    if sys.argv[1:] == ["statusline"]:
        from minutebook.hook import statusline

        statusline.run()
    # Imports and reports make many objects and few cycles, and at exit there is no point in looking for any.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from minutebook.cli.main import minutebook

    # Into a pipe or a file, Windows would write its local code page, which lacks most characters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    # On Windows, click would replace a client's glob by the folders that it matches.
    minutebook(prog_name="minutebook", windows_expand_args=False)


if __name__ == "__main__":
    main()
