"""The `minutebook` command."""

import sys


def main() -> None:
    # An agent waits for its hook, so that must not pay for loading the other commands.
    if sys.argv[1:2] == ["hook"] and not {"-h", "--help"} & set(sys.argv):
        from minutebook.hook.send import run

        run(" ".join(sys.argv[2:]))
    from minutebook.cli.main import minutebook

    minutebook(prog_name="minutebook")


if __name__ == "__main__":
    main()
