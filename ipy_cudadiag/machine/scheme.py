"""The folders into which packages are installed for the running Python."""

from __future__ import annotations

import os
import site
import sys
import sysconfig

_USER = f"{os.name}_user"


def has_user_site() -> bool:
    """Whether pip may change the user's own site-packages, as it never does from a venv."""
    return bool(site.ENABLE_USER_SITE) and sys.prefix == sys.base_prefix


def folders() -> dict[str, str]:
    """By the names of the wheel format. Where pip may not write, it installs for the user."""
    paths = sysconfig.get_paths()
    if has_user_site() and os.path.isdir(paths["purelib"]) and not _is_writable(paths["purelib"]):
        paths = sysconfig.get_paths(_USER)
    in_a_venv = os.path.join(sys.prefix, "include", "site", "python{}.{}".format(*sys.version_info))
    return {**paths, "headers": paths["include"] if sys.prefix == sys.base_prefix else in_a_venv}


def sites(with_user_site: bool) -> list[str]:
    """The environment's own folders of packages: none from PYTHONPATH, or from a venv's base."""
    own = [sysconfig.get_path("purelib"), sysconfig.get_path("platlib"), site.getsitepackages()[0]]
    own += [sysconfig.get_path("purelib", _USER)] * with_user_site
    return list(filter(_is_writable, dict.fromkeys(map(os.path.realpath, own))))


def _is_writable(folder: str) -> bool:
    """On Windows, os.access does not look at a folder's permissions."""
    if sys.platform != "win32":
        return os.access(folder, os.W_OK)
    probe = os.path.join(folder, f".cudadiag-{os.urandom(4).hex()}")
    try:
        os.close(os.open(probe, os.O_CREAT | os.O_EXCL | os.O_TEMPORARY))
    except OSError:
        return False
    return True
