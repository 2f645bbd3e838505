//! Numbers as unsigned bit patterns, so that each routine is compiled once per width.

use std::ops::BitXor;

use arrow_array::Array;
use arrow_buffer::{ArrowNativeType, ScalarBuffer};

/// An unsigned integer that stands for any number type of its width.
pub(crate) trait Word: vortical_fastlanes::Word + BitXor<Output = Self> {}

impl<T: vortical_fastlanes::Word + BitXor<Output = T>> Word for T {}

/// The values of a primitive Arrow array of any type as wide as `T`.
pub(crate) fn values_of<T: ArrowNativeType>(array: &dyn Array) -> ScalarBuffer<T> {
    let data = array.to_data();
    ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len())
}
