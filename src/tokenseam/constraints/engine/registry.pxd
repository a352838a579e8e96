from tokenseam.constraints.engine.arena cimport Arena
from tokenseam.constraints.engine.masks cimport Masks
from tokenseam.constraints.engine.tokens cimport TextTokens
from tokenseam.constraints.form cimport Node
from tokenseam.native cimport Long

cdef Arena arena_for(object tokenizer)
cdef Masks masks_for(Arena arena, object constraint, Node root)
