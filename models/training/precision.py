"""Training in bfloat16 where the processor has it. Where it is emulated, as on most office CPUs, it is slower."""

import torch


def reduced(device: torch.device) -> torch.autocast:
    native = torch.cuda.is_bf16_supported(False) if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
