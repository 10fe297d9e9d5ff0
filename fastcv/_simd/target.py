"""What the CPU that Numba compiles for can do. ``NUMBA_CPU_NAME`` and ``NUMBA_CPU_FEATURES`` change it."""

from llvmlite import binding
from numba.core.registry import cpu_target

_PROBE = """
define void @probe(ptr %p) "min-legal-vector-width"="512" {
  %v = load volatile <64 x i8>, ptr %p
  %sum = add <64 x i8> %v, %v
  store volatile <64 x i8> %sum, ptr %p
  ret void
}
"""


def _register_bytes() -> int:
    """Ask LLVM, since a CPU's name alone implies features that no flag lists."""
    machine = cpu_target.target_context.codegen()._tm
    assembly = machine.emit_assembly(binding.parse_assembly(_PROBE))
    return 64 if "zmm" in assembly else 32 if "ymm" in assembly else 16


X86 = binding.get_process_triple().startswith("x86_64")

#: The width of the widest register that holds integer lanes.
BYTES = _register_bytes()

CPU_NAME = cpu_target.target_context.codegen().magic_tuple()[1]
AVX512 = X86 and BYTES == 64
