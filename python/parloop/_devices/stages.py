"""The stages that `inspect` shows, and the device that each is compiled for."""

import re
from typing import NamedTuple

from .._runtime import codes
from .listing import default_device


class _Stage(NamedTuple):
    number: int
    vendor: int = codes.CUDA
    pattern: str = r"sm_\d{2,3}"  # of its architectures
    example: str = "sm_90"
    asks_device: bool = False  # without `arch`, it is compiled for the GPU that is there, and not for the example


_STAGES = {
    "ir": _Stage(codes.STAGE_IR),
    "llvm": _Stage(codes.STAGE_LLVM),
    "asm": _Stage(codes.STAGE_ASM),
    "nvvm": _Stage(codes.STAGE_DEVICE_LLVM),
    "ptx": _Stage(codes.STAGE_DEVICE_ASM, asks_device=True),
    "amdgcn": _Stage(codes.STAGE_DEVICE_ASM, codes.HIP, r"gfx[0-9a-f]{3,4}", "gfx90a", asks_device=True),
    "spirv": _Stage(codes.STAGE_DEVICE_ASM, codes.OPENCL, "spirv64", "spirv64"),
}


def resolve(name: str, arch: str | None) -> tuple[int, tuple[int, str]]:
    """What the engine takes: the stage's number, and (vendor, architecture)."""
    if name not in _STAGES:
        raise ValueError(f"stage must be one of {', '.join(_STAGES)}, not {name!r}")
    stage = _STAGES[name]
    if arch is not None and not re.fullmatch(stage.pattern, arch, re.ASCII):
        raise ValueError(f"arch must look like {stage.example!r}, not {arch!r}")
    if arch is None and stage.asks_device:
        device = default_device(codes.VENDORS[stage.vendor])
        arch = None if isinstance(device, str) else device.architecture
    return stage.number, (stage.vendor, arch or stage.example)
