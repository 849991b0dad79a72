"""Apache MXNet."""

from ..framework import Entry, Framework

FRAMEWORK = Framework(module="mxnet", entries=(Entry("libmxnet.dll libmxnet.so"),))
