"""TorchCodec."""

from .. import likely
from ..framework import Framework
from ..likely import Likely, Usual

_CAUSES = (
    Likely(
        "FFmpeg's shared libraries are not installed.",
        'Install FFmpeg: with conda, from the system\'s packages, or on Windows a "shared" build '
        "with its bin folder on PATH.",
    ),
    likely.OTHER_TORCH._replace(
        cure="Install the torchcodec that its README lists for your torch."
    ),
)
FRAMEWORK = Framework(
    often_on_cpu=True,
    likely=_CAUSES,
    usual=(Usual(r"libtorchcodec\w*", _CAUSES),),
)
