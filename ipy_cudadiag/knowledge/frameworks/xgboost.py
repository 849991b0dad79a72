"""XGBoost."""

from ..framework import Framework, Offer
from ..messages import Complaint, Message

FRAMEWORK = Framework(
    module="xgboost",
    support="cpu-build",
    often_on_cpu=True,
    flavours=("xgboost", "xgboost-cpu"),
    gpu_advice="Uninstall it, then install PyPI's xgboost, whose x86-64 wheels have CUDA. With "
    "conda, "
    "install py-xgboost-gpu.",
    messages=(
        Message("No visible GPU is found", means=Complaint.SEES_NO_GPU),
        Message("Device is changed from GPU to CPU", means=Complaint.SEES_NO_GPU),
    ),
    builds=(Offer("12", "xgboost>=2.1,<3.4"),),
    conda="py-xgboost-gpu",
)
