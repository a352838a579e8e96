from tokenseam.automata.derivatives cimport Automaton
from tokenseam.automata.interning cimport Interning
from tokenseam.native cimport Int
