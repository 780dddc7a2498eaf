"""What Windows does otherwise, as far as Linux can stand in. `scripts/check-windows` runs Windows Python."""

from tests.support.needs import only_on_linux
from tests.support.server import server_process
from tests.support.transcripts import append, claude_file, user

pytestmark = only_on_linux


def test_a_report_into_a_pipe_is_utf_8_whatever_the_code_page(simulate, run, monkeypatch):
    simulate()
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    append(claude_file(), user("10:00", cwd="/work/東京"))
    assert "/work/東京" in run("report", "--from", "2026-12-25", "--to", "2026-12-25").stdout


def test_a_clients_glob_is_not_replaced_by_the_folders_that_it_matches(simulate, run, home):
    simulate("""
        import click.core, types
        click.core.os = types.SimpleNamespace(**{**vars(os), "name": "nt"})
    """)
    (home / "acme/api").mkdir(parents=True)
    glob = f"{home}/acme/*"
    assert run("client", "set", "Acme", "--project", glob, "--json").json["projects"] == [glob]


def test_a_script_is_served_as_one_whatever_the_registry_says(simulate):
    simulate("""
        import mimetypes
        mimetypes.add_type("text/plain", ".js")
    """)
    with server_process("--no-sync") as server:
        assert server.get("/static/main.js").headers["content-type"].startswith("text/javascript")
