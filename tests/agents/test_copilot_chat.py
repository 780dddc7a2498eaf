"""These files are written after VS Code's source, since running it needs a login."""

import json

import pytest

from minutebook.agents import AGENTS
from minutebook.agents.base.places import folder_in, path_in
from minutebook.common.clock import parse_instant
from tests.support.clock import stamp
from tests.support.transcripts import append
from tests.support.usage import report, used

pytestmark = pytest.mark.anyio


def at(time):
    return parse_instant(stamp(time))


def request(time, **fields):
    return {
        "timestamp": at(time),
        "message": {"text": "a secret prompt"},
        "modelId": "copilot/gpt-5",
        **fields,
    }


def chat_file(name="v1.jsonl", place=None):
    window = AGENTS["copilot-chat"].main_root() / "workspaceStorage/0a1b"
    window.mkdir(parents=True, exist_ok=True)
    (window / "workspace.json").write_text(json.dumps(place or {"folder": "file:///work/my%20api"}))
    return window / "chatSessions" / name


LOG = [
    {"kind": 0, "v": {"version": 3, "inputState": {"inputText": "a secret draft"}, "requests": []}},
    {"kind": 2, "k": ["requests"], "v": [request("10:00", modelState={"value": 0})]},
    {"kind": 2, "k": ["requests", 0, "response"], "v": [{"value": "a secret answer"}]},
    {"kind": 1, "k": ["customTitle"], "v": "Fix the login"},
    {
        "kind": 1,
        "k": ["requests", 0, "result"],
        "v": {"metadata": {"toolCallRounds": [{"timestamp": at("10:02")}]}},
    },
    {"kind": 1, "k": ["requests", 0, "modelState"], "v": {"value": 1, "completedAt": at("10:04")}},
    {"kind": 1, "k": ["requests", 0, "promptTokens"], "v": 1000},
    {"kind": 1, "k": ["requests", 0, "completionTokens"], "v": 50},
    {"kind": 2, "k": ["requests"], "v": [request("11:00")]},
    {"kind": 2, "k": ["requests"], "i": 1, "v": [request("12:00", isSystemInitiated=True)]},
    {"kind": 1, "k": ["requests", 1, "modelState"], "v": {"value": 2, "completedAt": at("17:00")}},
    {"kind": 3, "k": ["requests", 1, "vote"]},
]


@pytest.mark.parametrize("syncs_between", [False, True])
async def test_a_log_gives_the_same_whole_or_line_by_line_and_no_text_is_kept(ledger, syncs_between):
    for line in LOG:
        append(chat_file(), line)
        if syncs_between:
            await ledger.sync()
    assert await used(ledger) == {"copilot-chat": (1, 1000, 0, 0, 50)}
    assert await ledger.projects() == {"/work/my api": "10:00 10:02 10:04 11:00 12:00"}
    assert await ledger.kinds() == {"acts": "10:00 11:00", "running": "10:01 10:03"}
    assert (await ledger.session("v1")).title == "Fix the login"
    assert "secret" not in await ledger.everything()
    [notice] = (await report(ledger)).notices
    assert "lower bound, since their agent recorded only part" in notice


async def test_whole_totals_replace_partial_counts(ledger):
    append(chat_file(), {"kind": 0, "v": {"requests": [request("10:00", completionTokens=50)]}})
    await ledger.sync()
    totals = [{"model": "gpt-5", "inputTokens": 900, "cachedTokens": 600, "outputTokens": 50}]
    append(chat_file(), {"kind": 1, "k": ["requests", 0, "modelTotals"], "v": totals})
    assert await used(ledger) == {"copilot-chat": (1, 300, 600, 0, 50)}
    assert (await report(ledger)).notices == []


async def test_an_older_document_a_window_of_several_folders_and_one_of_none(ledger):
    document = {"requests": [request("10:00", result={"timings": {"totalElapsed": 150_000}}), "damaged"]}
    append(chat_file("old.json", {"workspace": "file:///work/all.code-workspace"}), document)
    empty = AGENTS["copilot-chat"].main_root() / "globalStorage/emptyWindowChatSessions"
    append(empty / "e.jsonl", {"kind": 0, "v": {"requests": [request("14:00", elapsedMs=60_000)]}})
    append(empty / "unused.jsonl", LOG[0])
    assert (await ledger.sync()).bad_lines == 1
    assert await ledger.projects() == {"/work": "10:00 10:02", "unknown": "14:00-14:01"}


@pytest.mark.parametrize(
    ("uri", "path"),
    [
        ("file:///c%3A/My%20Work/api", r"c:\My Work\api"),
        ("file://office/share/api", r"\\office\share\api"),
        ("vscode-remote://ssh-remote%2Bbox/home/dev/api", "/home/dev/api"),
        ("vscode-vfs://github/acme/api", None),
        ("http://[", None),
    ],
)
def test_an_address_gives_its_systems_path(uri, path):
    assert path_in(uri) == path


def test_a_folder_on_another_host_has_that_in_front():
    assert folder_in("vscode-remote://ssh-remote%2Bbox/srv/app") == "box:/srv/app"
    assert folder_in("vscode-remote://wsl%2BUbuntu/srv/app") == folder_in("file:///srv/app") == "/srv/app"


def test_a_user_of_vs_code_without_chats_hears_nothing_of_the_new_agents(cli):
    chat_file()
    said = cli("doctor").output + cli("report").output + cli("hooks", "install", exits=None).output
    assert [label for label in ("Copilot Chat", "Kilo", "Cline") if label in said] == []
