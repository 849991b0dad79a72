"""The releases of a package that the user's index has as wheels for this Python (PEP 691, 700)."""

from __future__ import annotations

import base64
import json
import re
import ssl
import urllib.request
from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from packaging import tags, utils
from packaging.version import Version

from ... import limits
from ...machine.metadata import satisfies

_JSON = "application/vnd.pypi.simple.v1+json"


class Release(NamedTuple):
    version: Version
    day: datetime | None  # not every index tells the day and the size
    size: int


class Index:
    def __init__(self, address: str, certificates: str, python: str) -> None:
        self._address, self._certificates, self._python = address, certificates, python
        self.releases = lru_cache(maxsize=None)(self._releases)

    def release(self, name: str, version: str) -> Release | None:
        found = (r for r in self.releases(name) if satisfies(version, f"=={r.version}"))
        return next(found, None)

    def _releases(self, name: str) -> list[Release]:
        """The oldest first. None are known if the index does not answer; its resolver says why."""
        found: dict[Version, Release] = {}
        for file in self._files(name):
            with suppress(ValueError):
                _, version, _, its_tags = utils.parse_wheel_filename(file["filename"])
                suits = its_tags & self._tags and satisfies(
                    self._python, file.get("requires-python") or ""
                )
                if suits and not (version.is_prerelease or file.get("yanked")):
                    uploaded = file.get("upload-time")
                    day = datetime.fromisoformat(uploaded[:19]) if uploaded else None
                    found.setdefault(version, Release(version, day, file.get("size") or 0))
        return sorted(found.values())

    @cached_property
    def _tags(self) -> set[tags.Tag]:
        return set(tags.sys_tags())

    def _files(self, name: str) -> list[dict[str, Any]]:
        parts = urlsplit(f"{self._address.rstrip('/')}/{name}/")
        login, _, host = parts.netloc.rpartition("@")
        address = parts._replace(netloc=host).geturl() + "index.html" * (parts.scheme == "file")
        request = urllib.request.Request(address, headers={"Accept": f"{_JSON}, text/html;q=0.1"})
        if login:
            secret = base64.b64encode(unquote(login).encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {secret}")
        with suppress(OSError, ValueError, LookupError, HTTPException):
            trusted = ssl.create_default_context(cafile=self._certificates or None)
            with urllib.request.urlopen(
                request, None, limits.TOOL_SECONDS, context=trusted
            ) as page:
                text = page.read().decode("utf-8", "replace")
                if _JSON in page.headers.get("Content-Type", ""):
                    return list(json.loads(text)["files"])
            links = re.findall(r"<a\b([^>]*)>\s*([^<\s]+\.whl)", text)
            return [{"filename": file, "yanked": "data-yanked" in tag} for tag, file in links]
        return []
