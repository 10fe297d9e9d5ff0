"""A first-in, first-out queue of nodes. It lives in arrays, so a kernel can stop and be called again."""

from typing import Any, NamedTuple

from fastcv._core.jit import inline

_HEAD, _TAIL = 0, 1


class Queue(NamedTuple):
    ring: Any  #: longer than the queue ever gets
    ends: Any  #: two positions in the ring, both zero at first

    def waiting(self) -> bool:
        """Tell Python whether any node is queued."""
        return bool(self.ends[_HEAD] != self.ends[_TAIL])


@inline
def size(queue: Queue) -> int:
    count = queue.ends[_TAIL] - queue.ends[_HEAD]
    return count if count >= 0 else count + len(queue.ring)


@inline
def is_empty(queue: Queue) -> bool:
    return queue.ends[_HEAD] == queue.ends[_TAIL]


@inline
def clear(queue: Queue) -> None:
    queue.ends[_HEAD] = queue.ends[_TAIL] = 0


@inline
def put(queue: Queue, node: int, wanted: bool) -> None:
    """Append `node` if it is `wanted`, without a branch to mispredict."""
    tail = queue.ends[_TAIL]
    queue.ring[tail] = node
    tail += wanted
    queue.ends[_TAIL] = 0 if tail == len(queue.ring) else tail


@inline
def take(queue: Queue) -> int:
    head = queue.ends[_HEAD]
    queue.ends[_HEAD] = 0 if head + 1 == len(queue.ring) else head + 1
    return queue.ring[head]
