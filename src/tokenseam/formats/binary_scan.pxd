from tokenseam.formats.table cimport Builder, Table, as_array
from tokenseam.native cimport F32, F64, I32, U8, IntVector, f32, f64, i32, u8
