"""`service`, with stand-ins for systemctl and launchctl."""

import ast
import plistlib
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.needs import need, only_on_linux

pytestmark = only_on_linux

_ANALYZE = shutil.which("systemd-analyze")
_MANAGER = """#!/bin/sh
echo "$*" >> "$HOME/calls"
case "$*" in
*restart* | *bootstrap*) echo "active" > "$HOME/state" ;;
*disable* | *bootout*) : > "$HOME/state" ;;
*is-active*) read -r state < "$HOME/state"; echo "$state" ;;
print*) test -s "$HOME/state" && echo "state = running" ;;
esac
"""


@pytest.fixture(autouse=True)
def managers(home, monkeypatch):
    for name in ("systemctl", "launchctl"):
        (home / name).write_text(_MANAGER)
        (home / name).chmod(0o700)
    monkeypatch.setenv("PATH", str(home))
    monkeypatch.setattr(sys, "platform", "linux")


def unit(cli, *flags):
    with open(cli("service", "install", "--json", *flags).json["file"]) as file:
        return file.read()


@pytest.mark.parametrize("platform", ["linux", "darwin"])
def test_the_service_is_installed_started_and_removed(cli, monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    assert "isn't installed" in cli("service", "status", exits=1).stdout
    file = Path(cli("service", "install", "--json").json["file"])
    assert file.stat().st_mode & 0o077 == 0
    assert cli("service", "status", "--json").json == {"file": str(file), "installed": True, "running": True}
    if platform == "darwin":
        assert plistlib.loads(file.read_bytes())["ProgramArguments"][-5:] == [
            "serve",
            "--host",
            "127.0.0.1",
            "--port",
            "4180",
        ]
    (Path.home() / "state").write_text("")
    assert "but not running" in cli("service", "status", exits=1).stdout
    assert "removed" in cli("service", "uninstall").stdout
    assert not file.exists()
    assert cli("service", "uninstall").stdout == "None to remove.\n"


def test_the_service_is_the_collector_for_another_host_or_on_request(cli, monkeypatch):
    assert '"sync" "--watch" "--server"' in unit(cli, "--collector")
    monkeypatch.setenv("MINUTEBOOK_URL", "https://minutebook.example")
    assert '"sync" "--watch" "--server"' in unit(cli)


def test_systemd_accepts_the_unit_with_the_shells_folders_in_it(cli, monkeypatch, home):
    need(_ANALYZE, "systemd-analyze")
    monkeypatch.setenv("CODEX_HOME", '~/my "100%"\nExecStart=x')
    text = unit(cli)
    assert f'Environment="CODEX_HOME={home}/my \\"100%%\\"\\nExecStart=x"\n' in text
    file = home / "minutebook.service"
    file.write_text(text)
    done = subprocess.run([_ANALYZE, "verify", file], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_missing_manager_is_named(cli, home, monkeypatch):
    (home / "systemctl").unlink()
    assert "wasn't started. There is no systemctl" in cli("service", "install", exits=1).stderr


def test_the_service_keeps_the_shells_time_zone_and_authority(cli, monkeypatch, home):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    monkeypatch.setenv("SSL_CERT_FILE", "~/authority.pem")
    text = unit(cli, "--collector")
    assert 'Environment="TZ=Asia/Tokyo"' in text
    assert f'Environment="SSL_CERT_FILE={home}/authority.pem"' in text


def test_the_service_keeps_the_proxy_and_says_if_it_would_stop_at_logout(cli, monkeypatch, home):
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:3128")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "/etc/office.pem")
    assert all(text in unit(cli) for text in ("HTTPS_PROXY=http://127.0.0.1:3128", "REQUESTS_CA_BUNDLE=/etc"))
    for lingers in ("no", "yes"):
        (home / "loginctl").write_text(f"#!/bin/sh\necho {lingers}")
        (home / "loginctl").chmod(0o700)
        assert ("enable-linger" in cli("service", "install").stderr) is (lingers == "no")


def test_a_task_on_windows_is_installed_whole_or_not_at_all(cli, monkeypatch, home):
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setenv("MINUTEBOOK_PERSON", "Zoë <&>")
    (home / "schtasks").write_text('#!/bin/sh\ntest "$1" = /Create && /bin/cp "$5" "$HOME/task.xml"; exit 0')
    (home / "schtasks").chmod(0o700)
    script = Path(cli("service", "install", "--json").json["file"])
    task = ElementTree.parse(home / "task.xml")
    assert task.findtext(".//{*}Arguments") == f'-P "{script}"'
    assert task.findtext(".//{*}ExecutionTimeLimit") == "PT0S"
    # A crashed service is started again within a minute, and a running one is left alone.
    assert task.findtext(".//{*}TimeTrigger/{*}Repetition/{*}Interval") == "PT1M"
    assert task.findtext(".//{*}MultipleInstancesPolicy") == "IgnoreNew"
    texts = {node.value for node in ast.walk(ast.parse(script.read_text())) if isinstance(node, ast.Constant)}
    assert {"Zoë <&>", "serve", "4180"} <= texts

    (home / "schtasks").write_text('#!/bin/sh\necho "Access is denied." >&2; exit 1')
    refusal = cli("service", "install", exits=1).stderr
    assert ("Nothing was installed" in refusal, "Access is denied" in refusal, script.exists()) == (
        True,
        True,
        False,
    )
