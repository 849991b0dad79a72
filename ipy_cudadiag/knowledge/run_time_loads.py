"""The libraries that NVIDIA's libraries load by name while they run."""

from __future__ import annotations

import re

from . import frameworks
from .framework import ENDING, RunTimeLoad
from .nvidia import unmangled

RUN_TIME_LOADS = (
    RunTimeLoad(
        r"cudnn64_8\.dll|libcudnn\.so\.8[\d.]*",
        rf"cudnn_(?:ops|cnn|adv)_(?:infer|train){ENDING}",
        usual=("cudnn_ops_infer", "cudnn_cnn_infer"),
    ),
    RunTimeLoad(
        r"cudnn64_(9|\d\d)\.dll|libcudnn\.so\.(9|\d\d)[\d.]*",
        r"cudnn_(?:graph|ops|cnn|adv)(?:64_\d+\.dll|\.so(?:\.\d+)?)",
        usual=("cudnn_graph", "cudnn_ops", "cudnn_cnn"),
    ),
    RunTimeLoad(
        rf"(lib)?cudnn_graph{ENDING}",
        r"cudnn_(?:engines_[a-z_]+|heuristic)(?:64_\d+\.dll|\.so(?:\.\d+)?)",
        "warning",
    ),
    RunTimeLoad(rf"(lib)?cudnn_(ops_infer|adv){ENDING}", rf"cublas(?:Lt)?{ENDING}", "warning"),
    RunTimeLoad(
        r"nvrtc64_[\d_]+\.dll|libnvrtc\.so[\d.]*", r"nvrtc-builtins(?:64_\d+\.dll|\.so\.\d+\.\d+)"
    ),
    RunTimeLoad(
        r"nvinfer(_\d+)?\.dll|libnvinfer\.so[\d.]*",
        r"nvinfer_builder_resource(?:(?:_\d+)?\.dll|\.so\.[\d.]+)",
        "warning",
    ),
)


def made_by(name: str) -> list[RunTimeLoad]:
    name = unmangled(name)
    owners = [frameworks.get(module) for module in frameworks.NAMES if module in name.lower()]
    rows = [*RUN_TIME_LOADS, *(row for owner in owners for row in owner.run_time_loads)]
    return [row for row in rows if re.fullmatch(row.owner, name, re.IGNORECASE)]
