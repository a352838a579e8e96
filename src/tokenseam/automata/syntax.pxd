from tokenseam.automata cimport charsets
from tokenseam.automata.scanner cimport Char, Scanner
