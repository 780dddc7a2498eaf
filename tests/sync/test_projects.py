import shutil
import subprocess

import pytest

from minutebook.agents.base.remotes import project_name
from minutebook.sync.projects import Project, Projects
from tests.support.transcripts import append

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder, origin=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "start")
    git(folder, "remote", "add", "upstream", "https://example.com/someone/else.git")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("https://github.com/acme/api.git", "acme/api"),
        ("https://user:secret@github.com/acme/api/", "acme/api"),
        ("git@github.com:acme/api.git", "acme/api"),
        ("ssh://git@example.com:2222/acme/team/api.git", "acme/team/api"),
        ("/srv/git/api.git", None),
        ("file:///srv/git/api.git", None),
        ("C:/repos/api", None),
        ("../api", None),
    ],
)
def test_only_a_network_origin_names_a_project(url, name):
    assert project_name(url) == name


@needs_git
def test_subfolders_and_worktrees_belong_to_the_main_worktree(tmp_path):
    main = repository(tmp_path / "api", "git@example.com:acme/api.git")
    git(main, "worktree", "add", tmp_path / "elsewhere")
    for folder in (main, main / "deleted/since", tmp_path / "elsewhere", main / ".claude/worktrees/gone/src"):
        assert Projects().of(str(folder)) == Project("acme/api", str(main))


@needs_git
def test_two_clients_folders_of_one_name_are_two_projects(tmp_path):
    first, second = repository(tmp_path / "a/api"), repository(tmp_path / "b/api", "/srv/git/api.git")
    assert [Projects().of(str(each)).name for each in (first, second)] == [str(first), str(second)]


@pytest.mark.parametrize(
    ("folder", "first", "root"),
    [
        ("/gone/api/src", "/gone/api", "/gone/api"),
        ("/gone/api-two", "/gone/api", "/gone/api-two"),
        ("/gone/api/.worktrees/fix/src", None, "/gone/api"),
        ("/gone/api/", None, "/gone/api"),
        ("C:\\work\\api\\.claude\\worktrees\\fix", None, "C:\\work\\api"),
        ("C:\\work\\api\\src", "C:\\work\\api", "C:\\work\\api"),
    ],
)
def test_without_a_repository_the_root_is_the_first_one_or_the_folder(folder, first, root):
    assert Projects().of(folder, first and Project(first, first)) == Project(root, root)


@pytest.mark.parametrize(
    "config",
    [
        '[remote "origin"]\n\turl = git@example.com:acme/api.git # ours\n',
        '[Remote "origin"]\r\n\tURL="git@example.com:acme/api.git"\r\n',
        '\ufeff[remote "origin"]\n\tpushurl = git@example.com:me/fork\n\turl = git@example.com:acme/api\n',
        '[remote "origin"] url = git@example.com:acme/api\n\turl = git@example.com:mirror/api\n',
        '[remote "Origin"]\n\turl = git@example.com:not/this\n'
        "[remote.origin]\n\turl = git@example.com:acme/\\\napi\n",
    ],
)
def test_the_origin_is_read_as_git_reads_it(tmp_path, config):
    append(tmp_path / ".git/HEAD")
    append(tmp_path / ".git/config", config.encode())
    assert Projects().of(str(tmp_path)).name == "acme/api"
