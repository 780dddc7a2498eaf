import pytest

from minutebook.agents.base.places import project_name
from minutebook.sync.projects import Site, Sites
from tests.support.repositories import git, repository
from tests.support.transcripts import append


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


def test_subfolders_and_worktrees_belong_to_the_main_worktree(tmp_path):
    main = repository(tmp_path / "api", "git@example.com:acme/api.git")
    git(main, "worktree", "add", tmp_path / "elsewhere")
    for folder in (main, main / "deleted/since", tmp_path / "elsewhere", main / ".claude/worktrees/gone/src"):
        assert Sites().of(str(folder)) == Site("acme/api", str(main), is_repository=True)


def test_two_clients_folders_of_one_name_are_two_projects(tmp_path):
    first, second = repository(tmp_path / "a/api"), repository(tmp_path / "b/api", "/srv/git/api.git")
    assert [Sites().of(str(each)).project for each in (first, second)] == [str(first), str(second)]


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
    assert Sites().of(str(tmp_path)).project == "acme/api"
