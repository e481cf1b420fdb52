"""Walking a function's blocks in order, through its branches and loops."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any, Generic

from kmeta.frontends.common.blocks import Block, Loop
from kmeta.frontends.common.joining import Arrivals, joined
from kmeta.frontends.common.loops import run_loop
from kmeta.frontends.common.state import AnyState
from kmeta.symbolic.conditions import FALSE, Condition


class Walker(Generic[AnyState]):
    def __init__(self, run_block: Callable[[Block[Any], AnyState], Condition]) -> None:
        """`run_block` changes the state by the instructions, and gives when the jump is taken."""
        self._run_block = run_block

    def run_function(self, entry: AnyState) -> AnyState | None:
        """Gives the state in which it returns."""
        flow = entry.flow
        blocks = [block for block in flow.blocks if block is not flow.end]
        returning = self._run_blocks(blocks, None, entry).get(flow.end)
        if not returning:
            return None
        state = joined(returning, flow.end)
        return replace(state, path=entry.path) if state.share == entry.share else state

    def _run_blocks(
        self, blocks: Sequence[Block[Any]], loop: Loop | None, entry: AnyState
    ) -> Arrivals[AnyState]:
        """Of a function, or of one trip of `loop`. Gives what leaves them, or comes back round."""
        arrivals: Arrivals[AnyState] = {blocks[0]: [entry]}
        entered: dict[Block[Any], tuple[Fraction, Condition]] = {}
        for block in blocks:
            if (states := arrivals.pop(block, None)) is None:
                continue
            state, above = replace(joined(states, block)), block.dominator
            while above is not None and above not in entered:
                above = above.dominator
            if above is not None and entered[above][0] == state.share:
                # All that passed there has come here, whatever it did between.
                state.path = entered[above][1]
            entered[block] = state.share, state.path
            if block.loop is not loop and block.loop is not None:
                run_body = partial(self._run_blocks, block.loop.blocks, block.loop)
                left = run_loop(block.loop, state, run_body)
            else:
                left = self._leaving(block, state)
            for target, arriving in left.items():
                arrivals.setdefault(target, []).extend(arriving)
        return arrivals

    def _leaving(self, block: Block[Any], state: AnyState) -> Arrivals[AnyState]:
        taken = self._run_block(block, state)
        ways = [(block.taken, state.path & taken), (block.following, state.path & ~taken)]
        ways = [(target, path) for target, path in ways if path is not FALSE]
        left: Arrivals[AnyState] = {}
        for target, path in ways:
            if target is not None:
                share = state.share / len(ways)
                left.setdefault(target, []).append(replace(state, path=path, share=share))
        return left
