"""For tests only: runs vLLM 0.35's CUDA wheel on a CPU. Inert unless TORCH_CPU_SHIM=1.

The scheduler, caches and grammars stay vLLM's own. It patches private names, so it is tied to
that version, and it can't run Qwen-VL or PaliGemma.
"""

import os


def register():
    return (
        "vllm_torch_cpu.platform.TorchCpuPlatform"
        if os.environ.get("TORCH_CPU_SHIM") == "1"
        else None
    )
