"""The residual network: all that the solvers know of a graph, and all that they change.

The terminals are not nodes. A node's source capacity less its sink capacity is its *excess*, or if negative
its *deficit*. Pushing along an arc moves excess from the tail to the head, and that changes the cost of
every cut by the same amount. So any sequence of pushes leaves an equivalent problem, which either solver can
take up, and so does adding a change of terminal capacities to `excess` afterwards. The problem is solved
once no excess can reach a deficit.

A node names its arcs by *links*. In a grid a link is a direction, and neighbours are found by offset, so
only capacities are stored. In any other graph it is a position in the arc lists.
"""

from typing import Any, NamedTuple

from fastcv._core.jit import Const, inline

STEP = 4_000_000  # arcs that a solver visits between two chances to handle Ctrl-C


class Network(NamedTuple):
    """Fields are arrays in Python and spans in a kernel."""

    excess: Any  #: per node
    residual: Any  #: per arc, grouped by tail
    heads: Any  #: per link, the node it leads to; in a grid, the offset to that node
    backs: Any  #: per link, the link that leads back; in a grid it is ``link ^ 1`` and not stored
    firsts: Any  #: per node and one more, its first link; not stored for a grid
    margin: int  #: a grid's largest offset: this many idle nodes at each end keep every neighbour in bounds
    degree: int  #: links per node in a grid, and zero in any other graph


@inline
def specialised(network: Network, degree: Const) -> Network:
    """Return `network` with a constant degree, which unrolls loops over links and folds the tests below."""
    excess, residual, heads, backs, firsts, margin, _ = network
    return Network(excess, residual, heads, backs, firsts, margin, degree + 0)


@inline
def links(network: Network, node: int) -> tuple[int, int]:
    """Return the start and the stop of a node's links."""
    if network.degree:
        return 0, network.degree
    return network.firsts[node], network.firsts[node + 1]


@inline
def follow(network: Network, node: int, link: int) -> tuple[int, int]:
    """Return the neighbour that `link` leads to, and its link back to `node`."""
    if network.degree:
        return node + network.heads[link], link ^ 1
    return network.heads[link], network.backs[link]


@inline
def arcs(network: Network, node: int, link: int) -> tuple[int, int]:
    """Return where `residual` holds the arc that leaves `node` by `link`, and the arc that returns."""
    neighbour, back = follow(network, node, link)
    return node * network.degree + link, neighbour * network.degree + back


@inline
def facing(network: Network, node: int, link: int, side: int) -> tuple[int, int]:
    """Return the arcs out of and into `node` along `link`, which swap places on the sink's side, -1."""
    leaving, returning = arcs(network, node, link)
    return (leaving, returning) if side > 0 else (returning, leaving)
