"""The opcodes of PTX, up to ISA 9.4. Triton IR holds them too, as inline assembly.

An opcode is listed by its leading words, and the longest listed start decides.
"""

from functools import lru_cache

from kmeta.frontends.common.effects import Effect, effect_table

_INTEGERS = """
    abs add addc bfe bfi bfind bmsk brev clmad clz div dp2a dp4a fns mad mad24 madc max min mul
    mul24 neg popc rem sad sub subc szext and cnot lop3 not or shf shl shr xor selp set setp slct
"""
_FLOATS = "copysign cos ex2 fma lg2 rcp rsqrt sin sqrt tanh testp"
_VIDEO = """
    vabsdiff vadd vmad vmax vmin vset vshl vshr vsub vabsdiff2 vadd2 vavrg2 vmax2 vmin2 vset2 vsub2
    vabsdiff4 vadd4 vavrg4 vmax4 vmin4 vset4 vsub4
"""
_MOVES = """
    cvt cvta getctarank isspacep istypep mapa mov prmt spcompress spdecompress stacksave
    createpolicy.cvt createpolicy.fractional mbarrier.pending_count
    clusterlaunchcontrol.query_cancel
"""
# The lanes of a warp meet here, but that orders none of their accesses.
_ACROSS_LANES = "activemask elect match mma movmatrix redux shfl vote wmma.mma"

_WITHOUT_ADDRESS = effect_table(
    {
        Effect.COMPUTES: f"{_INTEGERS} {_FLOATS} {_VIDEO} {_MOVES} {_ACROSS_LANES}",
        Effect.HINT: "nanosleep pmevent",
        Effect.ORDERS: """
            bar barrier fence membar griddepcontrol setmaxnreg fabric.submit fabric.wait
            cp.async.commit_group cp.async.wait_all cp.async.wait_group
            cp.async.bulk.commit_group cp.async.bulk.wait_group
            wgmma.commit_group wgmma.fence wgmma.wait_group
            tcgen05.fence tcgen05.relinquish_alloc_permit tcgen05.wait
        """,
        # Shared memory, through descriptors.
        Effect.READS: "wgmma.mma_async",
        # They change which memory a thread has.
        Effect.WRITES: "alloca stackrestore tcgen05.dealloc",
        Effect.JUMPS: "bra brkpt brx call exit ret trap",
    }
)
_WITH_ADDRESS = effect_table(
    {
        Effect.COMPUTES: "createpolicy.range",
        Effect.HINT: "prefetch prefetchu",
        # A bulk prefetch and applypriority move no data, but have rules for their addresses.
        Effect.READS: """
            ld ldmatrix ldu multimem.ld_reduce suld suq tex tld4 txq wmma.load tcgen05.ld
            mbarrier.check_layout mbarrier.test_wait mbarrier.try_wait
            applypriority cp.async.bulk.prefetch fence.proxy.tensormap
        """,
        Effect.WRITES: """
            atom discard red st stmatrix sured sust wmma.store cp.async cp.reduce.async.bulk
            mbarrier.arrive mbarrier.arrive_drop mbarrier.complete_tx mbarrier.expect_tx
            mbarrier.init mbarrier.inval multimem.cp multimem.red multimem.st
            tensormap.cp_fenceproxy tensormap.replace clusterlaunchcontrol.try_cancel
            tcgen05.alloc tcgen05.commit tcgen05.cp tcgen05.mma tcgen05.shift tcgen05.st
            fabric.try_atom fabric.try_get fabric.try_pullred fabric.try_put fabric.try_red
        """,
    }
)
_MOST_LISTED_WORDS = 4


@lru_cache(maxsize=4_096)
def effect_of_opcode(opcode: str, has_address: bool) -> Effect:
    table = _WITH_ADDRESS if has_address else _WITHOUT_ADDRESS
    words = [word.partition("::")[0] for word in opcode.split(".")[:_MOST_LISTED_WORDS]]
    starts = (".".join(words[:count]) for count in range(len(words), 0, -1))
    return next((table[start] for start in starts if start in table), Effect.UNKNOWN)
