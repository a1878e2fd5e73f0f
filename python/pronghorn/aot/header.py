"""The C header of a compiled program."""

import re
import string

from pronghorn.arrays import Array

_TEMPLATE = string.Template("""\
/* Written by `pronghorn compile`, for CPUs that have $target.
 *
$table
 */
#ifndef PRONGHORN_${name}_H_
#define PRONGHORN_${name}_H_

$sizes

#ifdef __cplusplus
extern "C" {
#endif

/* Runs the program. Each pointer is to a dense row-major array, aligned to its elements. Inputs are
 * left as they are, and an output may overlap no other array unless that is stated above. Any
 * number of threads may call at once. A call borrows $scratch bytes of scratch memory.
 *
 * Returns 0, or else:
 *   3  a pointer is null or misaligned, or a PRONGHORN_* variable is not valid
 *   8  there is not enough memory
 *   9  this CPU lacks $target
 */
int ${name}_run(const void* const* inputs, void* const* outputs);

/* Why this thread's last failure happened. The text lasts until its next one. */
const char* ${name}_error(void);

#ifdef __cplusplus
}
#endif

#endif
""")

_C_TYPES = {
    "bool": "uint8_t, 0 or 1",
    "f32": "float",
    "f64": "double",
    "c64": "float pairs",
    "c128": "double pairs",
    **{f"s{bits}": f"int{bits}_t" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}_t" for bits in (8, 16, 32, 64)},
    **dict.fromkeys(("f16", "bf16"), "bits in uint16_t"),
}


def write(name: str, target: str, inputs: list[Array], outputs: list[Array], scratch: int) -> str:
    rows, sizes = [], []
    for kind, arrays in (("input", inputs), ("output", outputs)):
        sizes.append(f"#define {name.upper()}_NUM_{kind.upper()}S {len(arrays)}")
        for i, array in enumerate(arrays):
            c_type = _C_TYPES.get(array.dtype, "low bits of uint8_t")
            rows.append((f"{kind}s[{i}]", str(array), c_type, _remark(array)))
            prefix = f"#define {name.upper()}_{kind.upper()}{i}"
            sizes += [f"{prefix}_DIM{axis} {extent}" for axis, extent in enumerate(array.shape)]
            sizes += [f"{prefix}_SIZE {array.size}", f"{prefix}_BYTES {array.bytes}"]
        sizes.append("")
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [" *   " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return _TEMPLATE.substitute(
        name=name,
        target=target,
        table="\n".join(table) or " *   It has no inputs or outputs.",
        sizes="\n".join(sizes).rstrip(),
        scratch=f"{scratch:,}",
    )


def _remark(array: Array) -> str:
    # Nothing that could end the comment or join its lines.
    remark = re.sub(r"[^ -~]|[*\\?]", "_", array.name or "")
    if array.may_overwrite is not None:
        remark += f" (may be the same memory as inputs[{array.may_overwrite}])"
    return remark.strip()
