"""The reader of texts that knows every cause's messages."""

from ..evidence.text import Reader
from . import registry

READER = Reader(registry.messages)
