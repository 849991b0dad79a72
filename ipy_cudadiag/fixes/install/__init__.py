"""An install is a transaction: resolve, show, fetch, apply, verify; on any failure, restore."""

from __future__ import annotations

import os
import site
import sys
import zlib


def journal_folders() -> list[str]:
    """Where this environment's installs are on record: beside the packages, so that their files
    can be saved as links. Every `%load_ext` and every command asks, so this is cheap."""
    own = os.path.join(sys.prefix, ".cudadiag-install")
    if not (site.ENABLE_USER_SITE and site.USER_BASE):
        return [own]
    tag = zlib.crc32(os.fsencode(os.path.normcase(os.path.realpath(sys.prefix))))
    return [own, os.path.join(site.USER_BASE, f".cudadiag-install-{tag:08x}")]


def is_on_record() -> bool:
    return any(map(os.path.isdir, journal_folders()))
