"""Telling LLVM what to do with a function's loops."""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir

UNROLL = (("llvm.loop.unroll.full",),)
KEEP_SCALAR = (("llvm.loop.isvectorized", ir.IntType(32)(1)), ("llvm.loop.unroll.disable",))


def annotate_loops(module: Any, hints: tuple[tuple[Any, ...], ...]) -> None:
    """Attach `hints` to every loop in a module that has not been optimised yet."""
    requests = [module.add_metadata(hint) for hint in hints]
    for function in module.functions:
        loops: dict[Any, Any] = {}
        for latch, header in _back_edges(function.blocks[:1], [], set()):
            if header not in loops:
                loops[header] = node = ir.MDValue(module, [], name=str(len(module.metadata)))
                node.operands = (node, *requests)
            latch.terminator.set_metadata("llvm.loop", loops[header])


def _back_edges(blocks: list[Any], path: list[Any], seen: set[Any]) -> Iterator[tuple[Any, Any]]:
    for block in blocks:
        if block in path:
            yield path[-1], block
        elif block not in seen:
            seen.add(block)
            successors = [each for each in block.terminator.operands if isinstance(each, ir.Block)]
            yield from _back_edges(successors, [*path, block], seen)
