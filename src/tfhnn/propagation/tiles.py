"""The CPU route: cut the columns into tiles, and take each through all hops."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tfhnn import thresholds
from tfhnn._runtime.memory import DEFAULT_MEMORY, LINE, check_available, readable
from tfhnn._runtime.threads import default_threads, even_ranges, threaded_map
from tfhnn.exceptions import InputError
from tfhnn.propagation import kernels
from tfhnn.propagation.layout import Layout
from tfhnn.propagation.polynomial import Job

Allocator = Callable[..., np.ndarray]

TILE_BYTES = (4, 16, LINE, 2 * LINE, 4 * LINE)  # few, since each is compiled apart
CACHE_BYTES = 35 * 10**6  # about what a last-level cache holds
DEEP = 6  # steps from which a tile that stays in that cache repays reading X in narrow strips
MEMBERSHIPS_PER_THREAD = 200_000  # what repays a barrier twice a hop


@dataclass(frozen=True)
class Plan:
    """`teams` take separate columns, and the `team_size` threads of a team share each hop."""

    tile_bytes: int
    teams: int
    team_size: int

    def scratch(self, n_nodes: int) -> int:
        return self.tile_bytes * n_nodes * self.teams * (2 + self.team_size)


def make_plan(
    layout: Layout, width: int, itemsize: int, n_steps: int, n_threads: int, memory: int | None
) -> Plan:
    """The fastest way to share the work whose scratch space fits in `memory`."""
    n_nodes, n_memberships = layout.scalings.shape[1], len(layout.members)
    row_bytes = width * itemsize
    work = (n_nodes + n_memberships) * max(width // 4, 4) * (n_steps + 1)
    n_threads = max(1, min(n_threads, work // thresholds.WORK_PER_THREAD))
    sharers = max(1, min(n_threads, n_memberships // MEMBERSHIPS_PER_THREAD, 8))
    # A random access fetches a whole cache line, so no thread is given less than one.
    teams = min(n_threads, -(-row_bytes // LINE))
    widest = _fitting(-(-row_bytes // teams), itemsize)
    sizes = [size for size in TILE_BYTES[::-1] if itemsize <= size <= widest] or [itemsize]
    plans = [Plan(size, teams, 1) for size in sizes if size >= LINE and teams > 1]
    if n_steps >= DEEP:
        plans.sort(key=lambda plan: plan.scratch(n_nodes) > CACHE_BYTES)
    plans += [Plan(size, 1, count) for size in sizes for count in (sharers, 1)]
    budget = DEFAULT_MEMORY if memory is None else memory
    plan = next((plan for plan in plans if plan.scratch(n_nodes) <= budget), plans[-1])
    need = plan.scratch(n_nodes)
    if memory is not None and need > memory:
        raise InputError(f"propagation needs at least {readable(need)}. Raise `memory` to that")
    check_available(need, "propagation", "Set `memory` to less than that")
    return plan


def _fitting(n_bytes: int, itemsize: int) -> int:
    if n_bytes <= itemsize:
        return itemsize
    return next((size for size in TILE_BYTES if size >= n_bytes), TILE_BYTES[-1])


def run(job: Job, X: np.ndarray, out: np.ndarray, allocate: Allocator) -> bool:
    """Write ``S X`` to `out`, which may be X. Both are C-contiguous. Say if X was finite."""
    layout, width, n_steps = job.operator.layout, X.shape[1], len(job.schedule) - 1
    n_threads = job.n_threads or default_threads()
    plan = make_plan(layout, width, X.itemsize, n_steps, n_threads, job.memory)
    X, out = X.view(np.ndarray), out.view(np.ndarray)
    X.flags.writeable = False  # one compiled version then serves read-only input too
    line = LINE // X.itemsize

    # The extra line keeps one row of two buffers from competing for the same place in the cache.
    length = (layout.scalings.shape[1] * plan.tile_bytes // LINE + 1) * line
    scratch = allocate((plan.teams * (2 + plan.team_size), length), X.dtype)

    def work(lines: tuple[int, int], isolated: tuple[int, int], buffers: np.ndarray) -> bool:
        columns = range(lines[0] * line, min(lines[1] * line, width))
        finite = _run_columns(job, X, out, columns, plan, buffers)
        if len(layout.isolated):
            finite &= kernels.keep(layout.isolated[slice(*isolated)], X, out)
        return finite

    with threaded_map(plan.teams) as spread:
        shares = (even_ranges(n, plan.teams) for n in (-(-width // line), len(layout.isolated)))
        return all(list(spread(work, *shares, np.split(scratch, plan.teams))))


def _run_columns(
    job: Job, X: np.ndarray, out: np.ndarray, columns: range, plan: Plan, buffers: np.ndarray
) -> bool:
    layout, schedule = job.operator.layout, job.schedule
    widest, phases = plan.tile_bytes // X.itemsize, _phases(layout, plan.team_size)
    source, pending = buffers[0], buffers[2:]
    # Once X has been added for the last time, its buffer is free. Up to 2 hops, that spares one.
    later = buffers[1] if schedule[3:, 3].any() else source
    # The schedule's first row only scales X, so the two steps that use its result scale `source`.
    start, steps = schedule[0, 3], schedule[1:].copy()
    steps[0, :2] = start * steps[0, 0], start * steps[0, 1] + steps[0, 3]
    steps[1:2, 2] *= start
    fields, finite = tuple(layout), True
    with threaded_map(plan.team_size) as spread:

        def on_shares(
            kernel: Callable[..., object], shares: list[np.ndarray], *arguments: object
        ) -> bool:
            return all(list(spread(lambda share: kernel(share, *arguments), shares)))

        for column in columns[::widest]:
            count = min(widest, columns.stop - column)
            # A short last tile shrinks, but not below a line: that would save only compilation.
            size = min(plan.tile_bytes, max(LINE, _fitting(count * X.itemsize, X.itemsize)))
            lanes, previous = (0,) * (size // X.itemsize), source
            for number, step in enumerate(steps):
                current = later if number else source
                tile = column, count, source, previous, current, pending, lanes
                for shares in phases:
                    finite &= on_shares(kernels.sweep, shares, fields, X, not number, step, tile)
                previous = current
            on_shares(kernels.write, phases[0], fields, out, tile)
    return finite


def _phases(layout: Layout, team_size: int) -> list[list[np.ndarray]]:
    """Each thread's share of a hop, as `kernels.sweep` takes it, with a barrier between phases."""
    n_nodes, n_edges = layout.scalings.shape[1], len(layout.edge)
    if team_size == 1:
        return [[np.array([0, n_nodes, 0, n_edges, 0])]]
    starts = [first for first, _ in even_ranges(int(layout.offsets[-1]), team_size)]
    cuts = [*np.searchsorted(layout.offsets, np.array(starts, np.int32)), n_edges]
    by_node = [np.array([*nodes, 0, 0, 0]) for nodes in even_ranges(n_nodes, team_size)]
    by_edge = [np.array([0, 0, *edges, copy]) for copy, edges in enumerate(pairwise(cuts))]
    return [by_node, by_edge]
