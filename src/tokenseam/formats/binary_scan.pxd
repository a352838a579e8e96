from tokenseam.formats.table cimport Builder, Table, as_array
from tokenseam.native cimport I32, U8, IntVector, i32, u8
