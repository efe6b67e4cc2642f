//! Moves numbers into and out of MLX arrays, with an error wherever mlx-rs would panic.

use std::ops::Range;

use mlx_rs::{
    Array, Dtype,
    error::{Exception, Result},
    ops::{self, indexing::TryIndexOp},
};

/// Converts a length to the `i32` that MLX uses for sizes.
pub fn count(length: usize) -> Result<i32> {
    i32::try_from(length)
        .map_err(|_| Exception::custom(format!("{length} numbers are too many for an array")))
}

pub fn shape<const AXES: usize>(array: &Array) -> Result<[i32; AXES]> {
    let shape = array.shape();
    shape.try_into().map_err(|_| Exception::custom(format!("the shape {shape:?} should have {AXES} axes")))
}

pub fn floats(numbers: &[f32], shape: &[i32]) -> Result<Array> {
    Array::from_slice(numbers, &[count(numbers.len())?]).reshape(shape)
}

pub fn bytes(numbers: &[u8], shape: &[i32]) -> Result<Array> {
    Array::from_slice(numbers, &[count(numbers.len())?]).reshape(shape)
}

/// Makes an array of row indices, each checked to be below `rows`, because MLX checks no bounds.
pub fn indices<T: Copy + Into<i64>>(numbers: &[T], rows: i32) -> Result<Array> {
    let checked = numbers.iter().map(|&number| match number.into() {
        index if (0..i64::from(rows)).contains(&index) => Ok(index as i32),
        index => Err(Exception::custom(format!("there is no row {index} among {rows}"))),
    });
    Ok(Array::from_slice(&checked.collect::<Result<Vec<_>>>()?, &[count(numbers.len())?]))
}

pub fn rows(array: &Array, range: &Range<i32>) -> Result<Array> {
    array.try_index(range.clone())
}

pub fn join_rows(parts: &[Array]) -> Result<Array> {
    ops::concatenate(parts, 0)
}

/// Evaluates an array, and copies out one flat vector for each index of its first axis.
pub fn read_rows(array: &Array) -> Result<Vec<Vec<f32>>> {
    let table = array.as_dtype(Dtype::Float32)?.flatten(1, -1)?.contiguous()?;
    let [_, width] = shape(&table)?;
    let numbers = table.try_as_slice::<f32>().map_err(|error| Exception::custom(error.to_string()))?;
    Ok(numbers.chunks(width.max(1) as usize).map(<[f32]>::to_vec).collect())
}
