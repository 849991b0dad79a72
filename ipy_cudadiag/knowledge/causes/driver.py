"""The driver is absent, broken, too old or out of reach."""

from functools import partial

from .. import likely, statuses
from ..cause import ANY_PYTHON, BUILD, GPU, Cause, Cure, Message, Proof, Tier
from ..downloads import DOWNLOADS
from ..likely import Likely

# A cause for which no program can reach the GPU, and which `env` would show.
_out_of_reach = partial(Cause, code="driver-missing", follow_up="env")
_NO_GPU = (likely.NO_DRIVER, likely.HIDDEN_GPU, likely.NO_NVIDIA_GPU)

NO_DRIVER = _out_of_reach(
    Message("Found no NVIDIA driver", package="torch"),
    Message("is an NVIDIA driver library and can only be found"),
    Message("CUDA driver library cannot be found", package="numba"),
    Message("NVML Shared Library Not Found", by="pynvml"),
    Message("The NVIDIA Driver was not detected"),
    Message("libcuda.so", r"libcuda\.so(?: lib)? not found", by="taichi"),
    Message(
        "nvidia-smi",
        r"nvidia-smi(?:: (?:command )?not found|' is not recognized)|No such file or "
        r"directory: 'nvidia-smi'",
        by=ANY_PYTHON,
    ),
    Message("nothing provides __cuda", by=BUILD),
    meaning="no NVIDIA driver was found.",
    cure=f"Install the NVIDIA driver ({DOWNLOADS['driver']}). A container needs --gpus all.",
    also=(Cure(likely.NO_NVIDIA_GPU.cure),),
)

NO_GPU = _out_of_reach(
    Message("You are using GPU version Paddle", by="paddle"),
    Message("GPU count is: 0", raised_in="paddle"),
    *statuses.messages("no device"),
    Message(pattern=r"No CUDA GPUs are available(?=[^\w\n]*(?:\n|$))", by="torch"),
    Message("CUDA driver initialization failed, you might not", by="torch"),
    Message(pattern=r"(?i)CUDA initialization failure with error:? 100\b", by="tensorrt"),
    meaning="CUDA could not reach a GPU through the NVIDIA driver.",
    likely=(
        *_NO_GPU,
        Likely(
            "this is WSL, and a driver that was installed inside Linux hides that of Windows.",
            "Remove the packages nvidia-driver and libnvidia-compute from Linux.",
            system="linux",
        ),
    ),
)

DRIVER_DID_NOT_START = _out_of_reach(
    Message("numDev != -1", by="faiss"),
    Message("Can't load GPU learning library", by="catboost"),
    Message(pattern=r"(?i)cuda error\(30\), unknown error", by="paddle"),
    Message(pattern=r"Error while calling cu[^\n]{1,300}reason: unknown error", by="dlib"),
    Message(pattern=r"(?:[gs]etDevice|Device\.__init__)(?s:.){0,600}?cudaErrorUnknown", by="cupy"),
    Message("cuInit", r"[Cc]all to cuInit(?: results in|:) \w+|cuInit(?:\(0\))? failed"),
    Message("Can't initialize NVML", by="torch"),
    Message(pattern=r"Unexpected error from cudaGetDeviceCount", by="torch"),
    meaning="the NVIDIA driver did not start.",
    likely=(
        *_NO_GPU,
        Likely(
            "this process was forked after CUDA had started.",
            'Start workers with the method "spawn".',
        ),
    ),
    tier=Tier.SYMPTOM,
)

STUB_DRIVER = _out_of_reach(
    *statuses.messages("stub"),
    meaning="the libcuda in use is the toolkit's stub for linking, not the NVIDIA driver.",
    cure="Take the folder stubs out of LD_LIBRARY_PATH. If nvidia-smi fails too, install the "
    "driver.",
)

GPU_DOES_NOT_ANSWER = _out_of_reach(
    Message("Error 101: invalid device ordinal", by="torch"),
    Message(pattern=r"cuInit[^\n]{1,80}CUDA_ERROR_INVALID_DEVICE\b"),
    meaning="the driver was given a GPU that it cannot use: one is listed twice, or has failed.",
    cure="See that CUDA_VISIBLE_DEVICES names each GPU once, and only those that nvidia-smi -L "
    "lists.",
    also=(
        Cure(
            "If nvidia-smi shows ERR! for one, leave it out of that variable, and have it checked."
        ),
    ),
)

FABRIC_MANAGER_IS_DOWN = _out_of_reach(
    Message("system not yet initialized", raised_in=GPU),
    *statuses.messages("not ready"),
    meaning="these GPUs need NVIDIA's Fabric Manager, which is not running or is not the driver's "
    "version.",
    cure="Install the nvidia-fabricmanager of the driver's very version, or ask the administrator "
    "to, and start it",
    command="sudo systemctl enable --now nvidia-fabricmanager",
)

DRIVER_PARTS_DIFFER = _out_of_reach(
    *statuses.messages("driver parts"),
    Message("Driver/library version mismatch"),
    Message("does not match DSO version", by="tensorflow jax"),
    Message("NVRM: API mismatch"),
    meaning="the driver's library and its kernel module have different versions, as after an "
    "update.",
    cure="Restart the computer, so that the new kernel module is loaded.",
    also=(
        Cure(
            "If that does not help, an old libcuda hides the right one: in a container, "
            "remove the package cuda-compat; otherwise reinstall the driver."
        ),
    ),
)

COMPAT_REFUSES_THE_GPU = _out_of_reach(
    *statuses.messages("compat"),
    meaning="the driver's library, libcuda, is newer than the driver that is running.",
    likely=(
        Likely(
            "a container brings a newer one in cuda-compat, which refuses any GeForce.",
            "Update the driver of the host machine. Or remove the package cuda-compat from the "
            "container, and its folder from LD_LIBRARY_PATH.",
        ),
        Likely("the driver was updated, and the old one still runs.", "Restart the computer."),
    ),
)

STUCK_DRIVER = _out_of_reach(
    Message("error(999)", raised_in="paddle"),
    Message("CUDA unknown error", by="torch"),
    Message(pattern=r"cuInit[^\n]{1,80}CUDA_ERROR_UNKNOWN"),
    Message("failed to initialize CUDA: unknown error", by="llama_cpp"),
    Message(pattern=r"cudaGetDevice(?:Count)?[^\n]{1,160}(?:Error 999|unknown error)"),
    meaning="the driver is stuck, as it often is after the computer has slept or a GPU job has "
    "crashed.",
    cure="Close every program that uses the GPU. On Windows, restart the computer; on Linux, this "
    "is enough",
    command="sudo rmmod nvidia_uvm && sudo modprobe nvidia_uvm",
)

DRIVER_TOO_OLD = Cause(
    Message(pattern=r"(?i)please update your (?:nvidia |gpu |graphics )+driver", raised_in="torch"),
    *statuses.messages("old driver"),
    Message(
        pattern=r"NVIDIA driver on your system is too old(?: \(found version "
        r"(?P<version>\d{4,5})\))?",
        package="torch",
    ),
    Message(pattern=r"(?i)CUDA initialization failure with error:? 35\b", by="tensorrt"),
    Message(pattern=r"unsatisfied condition: cuda>=(?P<needs>[\d.]+)", by=BUILD),
    Message(pattern=r"undefined symbol: (?:nvml|cu[A-Z])\w+", by=ANY_PYTHON),
    Message(pattern=r"Failed to get function cu[A-Z]", by="warp"),
    tier=Tier.BEHIND_THE_LOAD,
)

CALL_NOT_SUPPORTED = Cause(
    *statuses.messages("not supported"),
    code="unexplained",
    meaning="the driver does not support something that the code asked of CUDA.",
    likely=(
        Likely(
            "the driver is too old for it.",
            f"Update it: {DOWNLOADS['driver']}",
            code="driver-too-old",
        ),
        Likely(
            "this GPU lacks the feature, as a virtual one often does.", "Turn that feature off."
        ),
    ),
    follow_up="env",
    tier=Tier.SYMPTOM,
)

NEWER_PTX = Cause(
    Message(pattern=r"driver's CUDA version is [\d.]+ which is older than the"),
    *statuses.messages("newer code"),
    Message(
        pattern=r"Unsupported \.version (?P<made>\d+\.\d); current version is '(?P<takes>\d+\.\d)'"
    ),
    proof=Proof("driver", ("driver-too-old",)),
)

MODULE_NOT_LOADED = _out_of_reach(
    Message("couldn't communicate with the NVIDIA driver"),
    Message("kernel driver does not appear to be running", by="tensorflow jax"),
    Message("Driver Not Loaded", raised_in="pynvml"),
    meaning="the NVIDIA driver is not running: it is not installed, or its kernel module did not "
    "load.",
    cure="Install the driver again and restart the computer. After a kernel update it needs the "
    "new kernel's headers; with Secure Boot, a signed module.",
)

NO_CONTAINER_TOOLKIT = Cause(
    Message("could not select device driver", by=BUILD),
    Message("unknown or invalid runtime name: nvidia", by=BUILD),
    Message("Unknown runtime specified nvidia", by=BUILD),
    code="driver-missing",
    meaning="Docker cannot pass the GPU on, because the NVIDIA Container Toolkit is not set up.",
    cure="Install nvidia-container-toolkit on the host, then run",
    command="sudo nvidia-ctk runtime configure --runtime=docker && sudo systemctl restart docker",
)

LOST_ACCESS = _out_of_reach(
    Message(
        pattern=r"Failed to initialize NVML: (?:Unknown Error|Insufficient Permissions|GPU access "
        r"blocked)"
    ),
    *statuses.messages("no access"),
    Message(" 304: OS call failed"),
    meaning="this program is not allowed to reach the GPU, or its container has lost that right.",
    cure="Start the container again, with --gpus all. Outside one, see that you may open "
    "/dev/nvidia*.",
)

OLD_CONTAINER_TOOLKIT = Cause(
    Message("Error 500: named symbol not found", by="torch"),
    code="driver-missing",
    meaning="the container lacks a part of the driver, as with driver 555 or newer and an old "
    "container toolkit.",
    cure="Update Docker Desktop, or nvidia-container-toolkit.",
)

GPU_BUSY = _out_of_reach(
    *statuses.messages("busy"),
    meaning="the driver refuses this GPU: another program holds it alone, or it is in a bad state.",
    cure="See in nvidia-smi who uses it, and whether its compute mode is exclusive. If nobody "
    "does, restart the computer.",
)

MPS_DOES_NOT_ANSWER = _out_of_reach(
    *statuses.messages("mps"),
    meaning="CUDA could not connect to MPS, the service by which programs share this GPU.",
    cure="Start nvidia-cuda-mps-control again, or ask the administrator to. "
    "CUDA_MPS_PIPE_DIRECTORY must be the same for it and for this program.",
)

GPU_FELL_OFF = Cause(
    Message("Unable to determine the device handle for GPU"),
    Message("GPU has fallen off the bus"),
    code="driver-missing",
    meaning="the driver has lost contact with the GPU.",
    cure="Switch the computer off and on. If it happens again, check the GPU's power and cooling.",
)

# By the error with which the driver starts.
BY_STATUS = {
    46: GPU_BUSY,
    101: GPU_DOES_NOT_ANSWER,
    304: LOST_ACCESS,
    500: OLD_CONTAINER_TOOLKIT,
    802: FABRIC_MANAGER_IS_DOWN,
    803: DRIVER_PARTS_DIFFER,
    804: COMPAT_REFUSES_THE_GPU,
    805: MPS_DOES_NOT_ANSWER,
    999: STUCK_DRIVER,
}
