from vllm.platforms.cpu import CpuPlatform
from vllm.platforms.interface import CpuArchEnum


class TorchCpuPlatform(CpuPlatform):
    @classmethod
    def get_cpu_architecture(cls):
        return CpuArchEnum.OTHER  # non-x86 selects vLLM's own Triton-free model runner

    @classmethod
    def import_kernels(cls):
        pass  # the CUDA wheel has no CPU kernels

    @classmethod
    def check_and_update_config(cls, vllm_config):
        if vllm_config.parallel_config.worker_cls == "auto":
            vllm_config.parallel_config.worker_cls = "vllm_torch_cpu.worker.Worker"
        vllm_config.compilation_config.custom_ops = ["none"]
        executor = vllm_config.parallel_config.distributed_executor_backend
        super().check_and_update_config(vllm_config)
        # Keep "uni": one process fewer.
        vllm_config.parallel_config.distributed_executor_backend = executor
