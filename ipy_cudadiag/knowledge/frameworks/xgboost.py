"""XGBoost."""

from ..framework import Framework, PublishedBuild
from ..likely import then_remove

_JOB = """
import json, numpy, xgboost
data = xgboost.DMatrix(numpy.arange(16.0).reshape(16, 1), numpy.arange(16) // 8)
model = xgboost.train({"device": "cuda"}, data, 2)
if "cuda" not in json.loads(model.save_config())["learner"]["generic_param"].get("device", ""):
    fell_back()
assert model.predict(data)[0] < model.predict(data)[15]
"""
FRAMEWORK = Framework(
    job=_JOB,
    support="cpu-build",
    often_on_cpu=True,
    flavours=("xgboost", "xgboost-cpu"),
    gpu_advice="With conda, install py-xgboost-gpu. With pip, install xgboost, whose x86-64 wheels "
    f"have CUDA. {then_remove('xgboost-cpu')}",
    builds=(PublishedBuild((12,), "xgboost>=2.1,<3.4", cpu_only_on=("linux-arm",)),),
    conda="py-xgboost-gpu",
)
