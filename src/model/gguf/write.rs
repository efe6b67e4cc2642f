//! Writes a header, then its tensors' data piece by piece.

use std::io::{self, Write};

use super::{ALIGNMENT, Header, MAGIC, Value, code};

const VERSION: u32 = 3;

pub struct Writer<W> {
    sink: W,
    at: u64,
}

impl<W: Write> Writer<W> {
    /// Each tensor's data must follow in the header's order, closed by `end_tensor`.
    pub fn start(sink: W, header: &Header) -> io::Result<Self> {
        let mut writer = Self { sink, at: 0 };
        writer.data(&MAGIC)?;
        writer.u32(VERSION)?;
        writer.length(header.tensors.len())?;
        writer.length(header.values.len())?;
        for (key, value) in &header.values {
            writer.text(key)?;
            writer.value(value)?;
        }
        let mut offset = 0u64;
        for tensor in &header.tensors {
            writer.text(&tensor.name)?;
            writer.u32(tensor.shape.len() as u32)?;
            tensor.shape.iter().rev().try_for_each(|side| writer.data(&side.to_le_bytes()))?;
            writer.u32(tensor.kind.code())?;
            writer.data(&offset.to_le_bytes())?;
            let bytes = tensor.kind.bytes(&tensor.shape).ok_or(io::ErrorKind::InvalidInput)?;
            offset += bytes.next_multiple_of(ALIGNMENT.into());
        }
        writer.end_tensor()?;
        Ok(writer)
    }

    pub fn data(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.at += bytes.len() as u64;
        self.sink.write_all(bytes)
    }

    pub fn end_tensor(&mut self) -> io::Result<()> {
        let padding = self.at.next_multiple_of(ALIGNMENT.into()) - self.at;
        self.data(&[0; ALIGNMENT as usize][..padding as usize])
    }

    fn u32(&mut self, number: u32) -> io::Result<()> {
        self.data(&number.to_le_bytes())
    }

    fn length(&mut self, length: usize) -> io::Result<()> {
        self.data(&(length as u64).to_le_bytes())
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.length(text.len())?;
        self.data(text.as_bytes())
    }

    fn scalar(&mut self, code: u32, bytes: &[u8]) -> io::Result<()> {
        self.u32(code)?;
        self.data(bytes)
    }

    fn array(&mut self, code: u32, length: usize) -> io::Result<&mut Self> {
        self.u32(code::ARRAY)?;
        self.u32(code)?;
        self.length(length)?;
        Ok(self)
    }

    fn value(&mut self, value: &Value) -> io::Result<()> {
        match value {
            Value::U16(number) => self.scalar(code::U16, &number.to_le_bytes()),
            Value::U32(number) => self.scalar(code::U32, &number.to_le_bytes()),
            Value::I32(number) => self.scalar(code::I32, &number.to_le_bytes()),
            Value::F32(number) => self.scalar(code::F32, &number.to_le_bytes()),
            Value::Bool(flag) => self.scalar(code::BOOL, &[u8::from(*flag)]),
            Value::Text(text) => self.u32(code::TEXT).and_then(|()| self.text(text)),
            Value::Integers(items) => self.array(code::I32, items.len())?.data(bytemuck::cast_slice(items)),
            Value::Reals(items) => self.array(code::F32, items.len())?.data(bytemuck::cast_slice(items)),
            Value::Texts(items) => {
                self.array(code::TEXT, items.len())?;
                items.iter().try_for_each(|text| self.text(text))
            }
            Value::Skipped => Err(io::ErrorKind::InvalidInput.into()),
        }
    }
}
