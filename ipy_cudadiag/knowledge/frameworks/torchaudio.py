"""torchaudio."""

from .. import likely
from ..framework import Framework
from ..likely import Usual

FRAMEWORK = Framework(
    version_files=("version.py",),
    uses_torch=True,
    usual=(Usual(r".*", (likely.OTHER_TORCH,), ("not-found", "symbol"), is_unique=False),),
)
