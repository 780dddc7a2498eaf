"""The `minutebook` command."""

import atexit
import gc
import sys


def main() -> None:
    # An agent waits for its hook, so that must not pay for loading the other commands.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from minutebook.hook.send import run

        run(" ".join(sys.argv[2:]))
    # Imports and reports make many objects and few cycles, and at exit there is no point in looking for any.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    from minutebook.cli.main import minutebook

    minutebook(prog_name="minutebook")


if __name__ == "__main__":
    main()
