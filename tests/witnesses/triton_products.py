"""Writes Triton's PTX for products with tensor descriptors. Usage: triton_products.py FOLDER"""

import json
import sys
from pathlib import Path

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit  # type: ignore[misc]
def product(  # type: ignore[no-untyped-def]  # Triton reads annotations as part of the kernel's signature.
    a, b, c, depth, K: tl.constexpr, TRANSPOSES: tl.constexpr, TWICE: tl.constexpr
):
    y, x = tl.program_id(0) * 128, tl.program_id(1) * 128
    sums = tl.zeros((128, 128), c.dtype)
    for k in range(0, depth, K):
        left = a.load([k, y]).T if TRANSPOSES else a.load([y, k])
        right = b.load([k, x]) if TRANSPOSES else b.load([x, k]).T
        # A factor that has been computed stays in registers.
        sums = tl.dot(left + left if TWICE else left, right, sums, out_dtype=c.dtype)
    if TWICE:
        c.atomic_add([y, x], sums)
    else:
        c.store([y, x], sums)


# The factors' type, the sums' type, the depth of a step, and the two options. A step's bytes choose the swizzle.
CASES = [
    ("bf16", "fp32", 64, False, False),
    ("fp16", "fp32", 32, False, True),
    ("fp16", "fp16", 16, False, False),
    ("bf16", "fp32", 32, True, False),
    ("fp32", "fp32", 32, False, False),
    ("fp8e4nv", "fp32", 128, False, False),
    ("fp8e5", "fp32", 32, False, False),
    ("i8", "i32", 64, False, False),
]

described = []
for number, (factor, total, step, transposes, twice) in enumerate(CASES):
    boxes = [[step, 128] if transposes else [128, step]] * 2
    types = zip("abc", [factor, factor, total], [*boxes, [128, 128]])
    signature = {name: f"tensordesc<{ty}{box}>" for name, ty, box in types} | {"depth": "i32"}
    constants = {"K": step, "TRANSPOSES": transposes, "TWICE": twice}
    source = ASTSource(product, signature | dict.fromkeys(constants, "constexpr"), constants)
    kernel = triton.compile(
        source, target=GPUTarget("cuda", 90, 32), options={"num_warps": 4, "num_stages": 3}
    )
    Path(sys.argv[1], f"{number}.ptx").write_text(kernel.asm["ptx"])
    facts = {"factor": factor, "sum": total, "transposes": transposes, "twice": twice}
    described.append(facts | {"shared": kernel.metadata.shared, "maps": kernel.metadata.tensordesc_meta})
Path(sys.argv[1], "cases.json").write_text(json.dumps(described))
