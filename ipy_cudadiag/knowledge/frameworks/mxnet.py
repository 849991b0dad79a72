"""Apache MXNet."""

from ..framework import Entry, Framework

FRAMEWORK = Framework(
    module="mxnet",
    gpu_advice="Uninstall mxnet, then install the one for your CUDA, such as mxnet-cu117.",
    support="cpu-build",
    entries=(Entry("libmxnet.dll libmxnet.so"),),
)
