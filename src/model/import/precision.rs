//! The number format of an import.

use crate::model::gguf::GgmlType;

/// The type of the decoder's matrices.
#[derive(Clone, Copy, Debug)]
pub struct Precision {
    pub name: &'static str,
    pub kind: GgmlType,
    /// llama.cpp's `general.file_type` for a file that is mostly of this type.
    pub file_type: u32,
}

impl Precision {
    pub const Q8_0: Self = Self { name: "Q8_0", kind: GgmlType::Q8_0, file_type: 7 };
    pub const F16: Self = Self { name: "F16", kind: GgmlType::F16, file_type: 1 };
    pub const F32: Self = Self { name: "F32", kind: GgmlType::F32, file_type: 0 };

    pub fn named(quant: Option<&str>) -> Result<Self, String> {
        let Some(quant) = quant else { return Ok(Self::Q8_0) };
        let known =
            [Self::Q8_0, Self::F16, Self::F32].into_iter().find(|it| it.name.eq_ignore_ascii_case(quant));
        known.ok_or_else(|| format!("safetensors import as Q8_0, F16 or F32; for {quant:?}, use GGUF files"))
    }

    /// Chooses the tower's type. F16 suits a GPU, and a CPU with a faster Q8_0 kernel converts it as it loads.
    pub fn for_tower(self) -> Self {
        if self.kind == GgmlType::F32 { self } else { Self::F16 }
    }
}
