import shutil
import subprocess

from tests.support.needs import need


def git(folder, *arguments):
    need(shutil.which("git"), "git")
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


def repository(folder, origin=None):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "start")
    git(folder, "remote", "add", "upstream", "https://example.com/someone/else.git")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder
