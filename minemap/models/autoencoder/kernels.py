"""The loops behind `fused`. Activations are (N, H, W·C) float32, and a line is (2, W·C)."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, prange, types
from numba.core import cgutils
from numba.extending import intrinsic

kernel = njit(parallel=True, fastmath={"contract", "reassoc", "nsz"}, cache=True)

# 6 × 16 sums fill 12 of AVX2's 16 registers, which leaves room for the operands.
ROWS, LANES = 6, 16


@kernel
def moments(y: np.ndarray) -> np.ndarray:
    """Σy and Σy² down each column of each image."""
    sums = np.zeros((len(y), 2, y.shape[2]), np.float32)
    for n in prange(len(y)):
        first, second = sums[n, 0], sums[n, 1]
        for h in range(y.shape[1]):
            for i in range(y.shape[2]):
                first[i] += y[n, h, i]
                second[i] += y[n, h, i] * y[n, h, i]
    return sums


@kernel
def activate(y: np.ndarray, line: np.ndarray, out: np.ndarray) -> None:
    for n in prange(len(y)):
        for h in range(y.shape[1]):
            for i in range(y.shape[2]):
                value = y[n, h, i] * line[0, i] + line[1, i]
                out[n, h, i] = np.float32(0) if value < 0 else value


@kernel
def gated_sums(y: np.ndarray, line: np.ndarray, grad: np.ndarray) -> np.ndarray:
    """Σg and Σg·y down each column, where g is the gradient that the ReLU lets through."""
    sums = np.zeros((len(y), 2, y.shape[2]), np.float32)
    for n in prange(len(y)):
        first, second = sums[n, 0], sums[n, 1]
        for h in range(y.shape[1]):
            for i in range(y.shape[2]):
                passed = grad[n, h, i] * np.float32(y[n, h, i] * line[0, i] + line[1, i] > 0)
                first[i] += passed
                second[i] += passed * y[n, h, i]
    return sums


@kernel
def gated_gradient(
    y: np.ndarray, line: np.ndarray, grad: np.ndarray, feedback: np.ndarray, out: np.ndarray
) -> None:
    for n in prange(len(y)):
        for h in range(y.shape[1]):
            for i in range(y.shape[2]):
                passed = grad[n, h, i] * np.float32(y[n, h, i] * line[0, i] + line[1, i] > 0)
                out[n, h, i] = passed * line[0, i] + y[n, h, i] * feedback[0, i] + feedback[1, i]


def weight_gradient(large: np.ndarray, small: np.ndarray, stride: int, threads: int) -> np.ndarray:
    """Correlate (N, H, W, A) with (N, H/stride, W/stride, B) at 3 × 3 offsets: (3, 3, A, B)."""
    inputs, outputs = large.shape[3], small.shape[3]
    if outputs % LANES or not (large.flags.c_contiguous and small.flags.c_contiguous):
        raise ValueError(f"needs contiguous arrays, and a multiple of {LANES} output channels")
    sums = _correlate(large, small, stride, threads).sum(axis=0)
    return sums[:, : 3 * inputs].reshape(3, 3, inputs, outputs)


@kernel
def _correlate(large: np.ndarray, small: np.ndarray, stride: int, threads: int) -> np.ndarray:
    _, height, width, inputs = large.shape
    _, rows, cols, outputs = small.shape
    # In a padded row, the three pixels under a kernel row are 3·A values side by side.
    span = -(-3 * inputs // ROWS) * ROWS
    sums = np.zeros((threads, 3, span, outputs), np.float32)
    for thread in prange(threads):
        padded = np.zeros((width + 2) * inputs + ROWS, np.float32)
        for n in range(thread, len(large), threads):
            for h in range(height):
                source, target = large[n, h].ravel(), padded[inputs:]
                for i in range(len(source)):
                    target[i] = source[i]
                for offset in range(3):
                    row, between = divmod(h + 1 - offset, stride)
                    if between or not 0 <= row < rows:
                        continue
                    for b in range(0, outputs, LANES):
                        for a in range(0, span, ROWS):
                            _add_outer_products(  # type: ignore[call-arg]
                                (sums, ((thread * 3 + offset) * span + a) * outputs + b, outputs),
                                (padded, a, stride * inputs),
                                (small, (n * rows + row) * cols * outputs + b, outputs),
                                cols,
                            )
    return sums


@intrinsic
def _add_outer_products(typing: Any, sums: Any, left: Any, right: Any, count: Any) -> Any:
    """For i < count, add left[i][:ROWS] ⊗ right[i][:LANES] to sums[:ROWS][:LANES].

    Each operand is (array, first element, step between rows). This is spelt in LLVM's vectors
    because its optimiser won't keep a block of sums in registers by itself.
    """

    def generate(context: Any, build: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        index = ir.IntType(64)

        def row(operand: int, number: Any) -> Any:
            array, first, step = cgutils.unpack_tuple(build, arguments[operand])
            data = context.make_array(signature.args[operand][0])(context, build, array).data
            return build.gep(data, [build.add(first, build.mul(number, step))])

        homes = [build.bitcast(row(0, index(r)), vector.as_pointer()) for r in range(ROWS)]
        totals = [cgutils.alloca_once_value(build, build.load(home, align=4)) for home in homes]
        with cgutils.for_range(build, arguments[3]) as loop:
            scalars = row(1, loop.index)
            lanes = build.load(build.bitcast(row(2, loop.index), vector.as_pointer()), align=4)
            for r, total in enumerate(totals):
                scalar = build.load(build.gep(scalars, [index(r)]))
                one = build.insert_element(vector(None), scalar, ir.IntType(32)(0))
                spread = build.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))
                product = build.fmul(spread, lanes, flags=["contract"])
                build.store(build.fadd(build.load(total), product, flags=["contract"]), total)
        for home, total in zip(homes, totals, strict=True):
            build.store(build.load(total), home, align=4)

    return types.void(sums, left, right, count), generate
