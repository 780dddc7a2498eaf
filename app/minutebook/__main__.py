"""The `minutebook` command."""


def main() -> None:
    from minutebook.cli.main import minutebook

    minutebook(prog_name="minutebook")


if __name__ == "__main__":
    main()
