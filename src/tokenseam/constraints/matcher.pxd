cimport cython

from tokenseam.automata.terms cimport FAR
from tokenseam.constraints.buffers cimport apply_masks, mask_view
from tokenseam.constraints.engine.arena cimport Arena
from tokenseam.constraints.engine.bitsets cimport clear_words, copy_words
from tokenseam.constraints.engine.forcing cimport forced_ids, is_whole_text
from tokenseam.constraints.engine.lookahead cimport Lookahead
from tokenseam.constraints.engine.masks cimport Masks
from tokenseam.constraints.engine.parser cimport COMPLETE, FINISHED, FRESH, Parser
from tokenseam.constraints.engine.registry cimport arena_for, masks_for
from tokenseam.native cimport U32, Bits, Int, IntVector, u8, u32

@cython.final
cdef class Matcher:
    cdef readonly object tokenizer
    cdef readonly object constraint
    cdef readonly Int logits_size
    cdef Arena arena
    cdef Masks masks
    cdef Parser parser
    cdef Lookahead lookahead
    cdef Int budget
    cdef Int first_narrowed
    cdef IntVector history
    cdef object last_out
    cdef object last_view
    cdef U32 last_words
    cdef Int last_count
    cdef object __weakref__
    cdef Int begin(self, bint fresh, bytes tail, object max_tokens) except? -1
    cdef Int check_width(self, object width) except? -1
    cdef Int state(self) noexcept
    cdef Int room(self, Int taken) noexcept
    cdef Int next_state(self, Int state, Int taken, object token) except? -1
    cdef Int past_deadlines(self, Int state, Int taken) except? -1
    cdef Int fill(self, U32 out, Int count, Int width) except? -1
