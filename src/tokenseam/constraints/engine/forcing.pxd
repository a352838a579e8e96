from tokenseam.constraints.engine.arena cimport Arena
from tokenseam.constraints.engine.masks cimport Masks
from tokenseam.constraints.engine.parser cimport COMPLETE, FRESH, Parser
from tokenseam.native cimport U8, Int, u8

cdef list forced_ids(Arena arena, Masks masks, Int state, object tokenizer)
cdef bint is_whole_text(Parser parser, Int start, bytes data) except? -1
