"""Runs on the connection that the store passes in, or for the `alembic` command on `-x database=FILE`."""

from alembic import context
from sqlalchemy import URL, Connection, create_engine

from minutebook.store.db.tables import metadata


def run(connection: Connection) -> None:
    context.configure(connection, target_metadata=metadata, render_as_batch=True, transactional_ddl=True)
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
elif database := context.get_x_argument(as_dictionary=True).get("database"):
    with create_engine(URL.create("sqlite", database=database)).begin() as own:
        run(own)
else:
    raise SystemExit("Name a scratch store: alembic -x database=scratch.db ...")
