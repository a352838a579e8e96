from tokenseam.formats.table cimport Builder, Table, as_array
from tokenseam.native cimport U8, IntVector, u8
