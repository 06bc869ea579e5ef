"""The linear layer, which is most of every network's time."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d, linear

_HAS_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
# With fewer multiply-adds or rows, laying the weights out for oneDNN costs more than it saves.
_MIN_WORK, _MIN_ROWS = 8_000_000, 256


class Linear(nn.Linear):
    """On a CPU with AVX-512, a large product without gradients runs as a 1 x 1 convolution.

    That goes to oneDNN instead of MKL, which leaves those instructions unused on AMD and so takes twice as long.
    """

    def forward(self, values: Tensor) -> Tensor:
        if not self._convolves(values):
            return linear(values, self.weight, self.bias)
        image = values.reshape(1, 1, -1, self.in_features).permute(0, 3, 1, 2)
        # The image is one row high, so the stride skips nothing. Without it, torch on one thread goes back to MKL.
        image = conv2d(image, self.weight[:, :, None, None], self.bias, stride=(2, 1))
        return image.permute(0, 2, 3, 1).reshape(*values.shape[:-1], self.out_features)

    def _convolves(self, values: Tensor) -> bool:
        if not _HAS_AVX512 or torch.compiler.is_compiling():
            return False
        size = values.numel()
        large = size * self.out_features >= _MIN_WORK and size >= _MIN_ROWS * self.in_features
        return large and values.is_cpu and not torch.is_grad_enabled()


def round_batch(count: int) -> int:
    """The batch size to run `count` objects in on the CPU: one of four in each doubling.

    oneDNN keeps a kernel for each layer and size that it meets, and with every size those take 200 MB.
    """
    step = max(1, 2 ** (count - 1).bit_length() // 8) if _HAS_AVX512 else 1
    return -(-count // step) * step
