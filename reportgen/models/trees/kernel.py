"""The compiled walk. `walk.py` says what it computes, and does the same in NumPy for small jobs.

Rows go down a tree together, as a list that each split partitions without branching. At a split on a
swept column a row also takes the side that it does not belong on, tagged with that setting; a row can be
astray for one setting only, so a single pass serves them all. The points of each setting that still reach
the node are bits of a mask.
"""

from typing import Any

import numba
import numpy as np

_TAG = np.uint64(6)  # an entry is a row number followed by this many bits: 0, or its setting plus 1
_TAGS = np.uint64(63)
_ZERO, _ONE = np.uint64(0), np.uint64(1)
# The walk allocates nothing, so it can do without the counting of references to its arrays.
_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True}
_inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


def _compiled(function: Any) -> Any:
    try:
        return numba.njit(nogil=True, cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no folder can hold the cache
        return numba.njit(nogil=True, **_OPTIONS)(function)


@numba.extending.intrinsic
def _lowest_bit(_context: Any, mask: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(numba.boolean, True))

    return numba.uint64(mask), generate


@_inlined
def _goes_left(value: Any, rule: Any) -> Any:
    threshold, missing_left, first_member, members = rule
    if first_member < 0:
        return (value <= threshold) | (missing_left & (value != value))
    if value != value:
        return missing_left
    return members[first_member + int(value if 0 <= value < threshold else threshold)]


@_inlined
def _points_going_left(reached: Any, points: Any, split: Any, rule: Any) -> Any:
    going = _ZERO
    while reached:
        bit = _lowest_bit(reached)
        going |= np.uint64(_goes_left(points[split, bit], rule)) << bit
        reached &= reached - _ONE
    return going


@_inlined
def _partition(lists: Any, level: Any, count: Any, rows: Any, split: Any, rule: Any, fork: Any) -> Any:
    """Leave the right child's entries at this level, and put the left child's on the next."""
    tag, open_left, open_right = fork
    lefts, rights = _ZERO, _ZERO
    for at in range(count):
        entry = lists[level, at]
        goes, at_home = _goes_left(rows[split, entry >> _TAG], rule), entry & _TAGS == 0
        swept = entry & _TAGS == tag
        forks, follows, moved = at_home | swept, at_home | (not swept), entry | (tag * at_home)
        lists[level + _ONE, lefts] = entry if goes else moved
        lists[level, rights] = moved if goes else entry
        lefts += np.uint64((follows & goes) | (forks & open_left))
        rights += np.uint64((follows & (not goes)) | (forks & open_right))
    return lefts, rights


@_inlined
def _add(steps: Any, setting: Any, output: Any, row: Any, reached: Any, amount: Any) -> None:
    edges = reached ^ (reached << _ONE)
    while edges:
        steps[setting, output, _lowest_bit(edges), row] += amount
        edges, amount = edges & (edges - _ONE), -amount


@_inlined
def _add_summed(
    steps: Any,
    own: Any,
    output: Any,
    leaf: Any,
    lists: Any,
    level: Any,
    count: Any,
    masks: Any,
    full: Any,
    tally: Any,
) -> None:
    for at in range(count):
        tally[lists[level, at] & _TAGS] += _ONE
    at_home, tally[0] = leaf * np.int64(tally[0]), 0
    own[output, 0] += at_home
    for each in range(np.uint64(len(full))):
        astray = np.int64(tally[each + _ONE])
        if astray:
            _add(steps, each, output, 0, masks[level, each], leaf * astray)
            tally[each + _ONE] = 0
        if at_home:
            _add(steps, each, output, 0, masks[level, each] ^ full[each], -at_home)


@_inlined
def _add_by_row(
    steps: Any, own: Any, output: Any, leaf: Any, lists: Any, level: Any, count: Any, masks: Any, full: Any
) -> None:
    homes, strays, below, spare = _ZERO, _ZERO, level + _ONE, level + _ONE + _ONE
    for at in range(count):
        entry = lists[level, at]
        lists[below, homes], lists[spare, strays] = entry >> _TAG, entry
        homes, strays = homes + np.uint64(entry & _TAGS == 0), strays + np.uint64(entry & _TAGS != 0)
    for at in range(strays):
        setting = (lists[spare, at] & _TAGS) - _ONE
        _add(steps, setting, output, lists[spare, at] >> _TAG, masks[level, setting], leaf)
    for at in range(homes):
        own[output, lists[below, at]] += leaf
    for each in range(np.uint64(len(full)) if homes else _ZERO):
        lost = masks[level, each] ^ full[each]
        if lost:
            for at in range(homes):
                _add(steps, each, output, lists[below, at], lost, -leaf)


@_compiled
def walk(
    nodes: Any, rows: Any, points: Any, owner: Any, full: Any, steps: Any, own: Any, scratch: Any
) -> bool:
    """Add each row's own leaves to `own` (outputs, rows), and what the points change in that to `steps`.

    If those have room for one row only, they get the sum over rows. False means that a tree has more
    levels than `scratch` has room for.
    """
    roots, outputs, left, right, column, threshold, missing_left, first_member, members, value = nodes
    lists, stack, masks, tally = scratch
    settings, summed = np.uint64(len(full)), own.shape[1] == 1
    for tree in range(len(roots)):
        for row in range(rows.shape[1]):
            lists[0, row] = np.uint64(row) << _TAG
        for each in range(settings):
            masks[0, each] = full[each]
        height, stack[0, 0], stack[0, 1] = 1, roots[tree], rows.shape[1]
        while height:
            level = np.uint64(height - 1)
            node, count, below = np.uint64(stack[level, 0]), np.uint64(stack[level, 1]), level + _ONE
            if height + 1 == len(stack):
                return False
            if count and left[node] >= 0:
                split, rule = (
                    np.uint64(column[node]),
                    (threshold[node], missing_left[node], first_member[node], members),
                )
                setting, to_left, to_right = owner[split], _ZERO, _ZERO
                for each in range(settings):
                    masks[below, each] = masks[level, each]
                if setting >= 0:
                    to_left = _points_going_left(masks[level, setting], points, split, rule)
                    to_right = masks[level, setting] ^ to_left
                    masks[below, setting], masks[level, setting] = to_left, to_right
                fork = np.uint64(setting + 1), to_left != 0, to_right != 0
                stack[below, 1], stack[level, 1] = _partition(lists, level, count, rows, split, rule, fork)
                stack[below, 0], stack[level, 0] = roots[tree] + left[node], roots[tree] + right[node]
                height += 1
                continue
            height -= 1
            for part in range(value.shape[1] if count else 0):
                leaf, output = value[node, part], np.uint64(outputs[tree] + part)
                if leaf and summed:
                    _add_summed(steps, own, output, leaf, lists, level, count, masks, full, tally)
                elif leaf:
                    _add_by_row(steps, own, output, leaf, lists, level, count, masks, full)
    return True
