"""Name a project by its git remote."""

import re

_URL = re.compile(r"(?:https?|ssh|git|git\+ssh|ssh\+git)://[^/]+/(?P<path>[^?#]+).*", re.IGNORECASE)
# A host of one letter is a Windows drive.
_SCP = re.compile(r"[^/\\:]{2,}:(?!//)(?P<path>[^\\]+)")


def project_name(url: str | None) -> str | None:
    """`owner/repo` for a network URL, with any groups between the two. Host and credentials are left out."""
    if not url:
        return None
    match = _URL.fullmatch(url) or _SCP.fullmatch(url)
    if match is None:
        return None
    return match["path"].strip("/").removesuffix(".git") or None
