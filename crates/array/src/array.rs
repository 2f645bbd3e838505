//! An opened array, and what an encoding must do to be one.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, new_empty_array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType;
use bytemuck::Pod;
use vortical_buffer::{Mask, PoolVec, charge};
use vortical_dtype::DType;
use vortical_error::{Result, corrupt, ensure};
use vortical_simd::dispatch;

use crate::{
    BLOCK_ROWS, Integer, Rows, Scaling, Test, assemble, filter, gather, match_integer, match_width, match_word, plain,
    value_width,
};

/// With one row in this many wanted, decoding them all beats finding each.
pub(crate) const DENSE: usize = 8;

/// Decodes one validated node. Call it through [`Array`], which checks the arguments.
///
/// An encoding implements [`fill`](Self::fill) for dtypes with a [`value_width`] and [`build`](Self::build) for the
/// others. The remaining methods with a default are shortcuts, and that default is their oracle.
pub trait Decoder: Send + Sync {
    /// Which rows are null; `None` if none is.
    fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>>;

    /// Writes all of `out`, which is aligned and has room for exactly the rows. Null rows get arbitrary values.
    fn fill(&self, _rows: Rows, _out: &mut [u8]) -> Result<()> {
        Err(corrupt!("an encoding is used for numbers, which it cannot hold"))
    }

    /// For integers: [`fill`](Self::fill) with `addend` added, wrapping, in one pass. Returns false to decline.
    fn fill_plus(&self, _rows: Rows, _addend: u64, _out: &mut [u8]) -> Result<bool> {
        Ok(false)
    }

    /// For 64-bit integers: [`fill`](Self::fill) of a range, as the bits of floats, in one pass. Returns false to
    /// decline.
    fn fill_scaled(&self, _rows: Range<usize>, _scaling: Scaling, _out: &mut [u64]) -> Result<bool> {
        Ok(false)
    }

    /// The rows with their nulls, as an Arrow array: of type `target` where that is easy, else of any type that
    /// [`Array::read`] can convert to it. `None` for fixed-width dtypes, unless it beats `fill`.
    fn build(&self, _rows: Rows, _target: &DataType) -> Result<Option<ArrayRef>> {
        Ok(None)
    }

    /// Clears the bits of rows that are null or fail `test`, without decoding them. Bit 0 is row `start`, and
    /// some bit is set. Returns false, with the mask as it was, to decline.
    fn retain(&self, _start: usize, _test: &Test, _mask: &mut Mask) -> Result<bool> {
        Ok(false)
    }

    /// For structs: one field, null where the struct is, if it can be read without the others.
    fn field(&self, _index: usize) -> Result<Option<Array>> {
        Ok(None)
    }
}

/// An array that is ready to decode. Clones share the decoder.
#[derive(Clone)]
pub struct Array {
    dtype: DType,
    len: usize,
    decoder: Arc<dyn Decoder>,
    /// Whether every row can be read. An array over a layout may have only the chunks that were asked for.
    complete: bool,
}

impl Array {
    /// The most rows that an array may claim.
    pub const MAX_LEN: usize = isize::MAX as usize / 64;

    /// `len` rows of `dtype`.
    pub fn new(dtype: DType, len: usize, decoder: impl Decoder + 'static) -> Self {
        Self { dtype, len, decoder: Arc::new(decoder), complete: false }
    }

    /// Marks an array that was opened from a node.
    pub(crate) fn complete(self) -> Self {
        Self { complete: true, ..self }
    }

    /// The same rows under another dtype with the same storage, such as an extension or the nullable form.
    pub fn with_dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// The logical type.
    pub fn dtype(&self) -> &DType {
        &self.dtype
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Every row.
    pub fn all(&self) -> Rows<'static> {
        Rows::Range(0, self.len)
    }

    /// Whether there are any rows to decode; an error if they do not exist.
    #[inline]
    fn check(&self, rows: Rows) -> Result<bool> {
        let span = rows.span();
        ensure!(span.start <= span.end && span.end <= self.len, "rows {span:?} of an array of {}", self.len);
        Ok(!rows.is_empty())
    }

    /// Decodes rows to Arrow. `target` is any Arrow type that is stored as this dtype.
    pub fn read(&self, rows: Rows, target: &DataType) -> Result<ArrayRef> {
        if let DataType::RunEndEncoded(_, values) = target {
            return assemble::conform(self.read(rows, values.data_type())?, target);
        }
        let width = value_width(&self.dtype);
        if width.is_none() {
            charge(rows.len(), 1)?;
        }
        if !self.check(rows)? {
            return Ok(new_empty_array(target));
        }
        let array = match (self.decoder.build(rows, target)?, width) {
            (Some(array), _) => array,
            (None, Some(width)) => {
                let mut values = PoolVec::<u8>::new(rows.len() * width)?;
                self.fill(rows, &mut values)?;
                assemble::fixed_width(values.freeze(), self.nulls(rows)?, &self.dtype, target)?
            }
            (None, None) => return Err(corrupt!("an encoding is used for {}, which it cannot hold", self.dtype)),
        };
        assemble::conform(array, target)
    }

    /// Decodes rows in any order, with repeats. Positions that `nulls` marks are ignored and give null.
    pub fn take(&self, positions: &[usize], nulls: Option<NullBuffer>, target: &DataType) -> Result<ArrayRef> {
        if nulls.is_none() && positions.is_sorted_by(|a, b| a < b) {
            return self.read(Rows::At(positions), target);
        }
        let (distinct, codes) = gather::distinct(positions, nulls.as_ref())?;
        let values = self.read(Rows::At(&distinct), assemble::without_runs(target))?;
        assemble::conform(gather(&values, &codes, nulls, values.data_type())?, target)
    }

    /// Which of some rows are null; `None` if none is.
    pub fn nulls(&self, rows: Rows) -> Result<Option<NullBuffer>> {
        if !self.check(rows)? || !self.dtype.nullable {
            return Ok(None);
        }
        Ok(self.decoder.nulls(rows)?.filter(|nulls| nulls.null_count() > 0))
    }

    /// The values of a boolean array; arbitrary at null rows.
    pub fn bits(&self, rows: Rows) -> Result<BooleanBuffer> {
        Ok(self.read(rows, &DataType::Boolean)?.as_boolean().values().clone())
    }

    /// Writes fixed-width values into the caller's memory; arbitrary at null rows. `T` is any type of the values'
    /// width, or `u8` for suitably aligned bytes.
    #[inline]
    pub fn fill<T: Pod>(&self, rows: Rows, out: &mut [T]) -> Result<()> {
        if !self.check_output(rows, size_of_val(out))? {
            return Ok(());
        }
        match rows {
            Rows::At(positions) if self.complete && positions.len() >= 64 => {
                self.fill_many(positions, bytemuck::cast_slice_mut(out))
            }
            _ => self.decoder.fill(rows, bytemuck::cast_slice_mut(out)),
        }
    }

    /// Where positions lie close together, decodes the range around them and picks from that while it is in L1.
    fn fill_many(&self, positions: &[usize], out: &mut [u8]) -> Result<()> {
        let width = out.len() / positions.len();
        let (mut range, mut rest, mut done, mut sparse_from) = (None, Rows::At(positions), 0, 0);
        let fill_sparse = |places: Range<usize>, out: &mut [u8]| match &positions[places.clone()] {
            [] => Ok(()),
            sparse => self.decoder.fill(Rows::At(sparse), &mut out[places.start * width..places.end * width]),
        };
        // Scattered positions stay in one call.
        while rest.len() >= 64 && Rows::At(positions).span().len() / BLOCK_ROWS < positions.len() / 8 {
            let start = positions[done] / BLOCK_ROWS * BLOCK_ROWS;
            let block;
            (block, rest) = rest.split_at_row(start + BLOCK_ROWS);
            let (places, end) = (done..done + block.len(), self.len.min(start + BLOCK_ROWS));
            done = places.end;
            if block.len() * DENSE >= end - start {
                fill_sparse(std::mem::replace(&mut sparse_from, done)..places.start, out)?;
                let range: &mut PoolVec<u8> = match &mut range {
                    Some(range) => range,
                    None => range.insert(PoolVec::new(BLOCK_ROWS * width)?),
                };
                self.decoder.fill(Rows::Range(start, end), &mut range[..(end - start) * width])?;
                match_width!(width, T => {
                    let (range, out) = (&bytemuck::cast_slice::<_, T>(range)[..BLOCK_ROWS], bytemuck::cast_slice_mut(out));
                    out[places.clone()].iter_mut().zip(&positions[places]).for_each(|(out, row)| *out = range[row % BLOCK_ROWS]);
                });
            }
        }
        fill_sparse(sparse_from..positions.len(), out)
    }

    /// For integers: [`fill`](Self::fill), with the low bits of `addend` added to each value, wrapping.
    pub fn fill_plus(&self, rows: Rows, addend: u64, out: &mut [u8]) -> Result<()> {
        if !self.check_output(rows, out.len())? || self.decoder.fill_plus(rows, addend, out)? {
            return Ok(());
        }
        match_word!(out.len() / rows.len(), T => rows.blocks().try_for_each(|(rows, place)| {
            let out: &mut [T] = &mut bytemuck::cast_slice_mut(out)[place];
            self.fill(rows, out)?;
            dispatch!(out.iter_mut().for_each(|value| *value = value.wrapping_add(T::from_bits(addend))));
            Ok(())
        }))
    }

    /// For 64-bit integers: [`fill`](Self::fill), with each value turned into the bits of a float.
    pub fn fill_scaled(&self, rows: Rows, scaling: Scaling, out: &mut [u64]) -> Result<()> {
        match rows {
            _ if !self.check_output(rows, size_of_val(out))? => Ok(()),
            Rows::Range(start, end) if self.decoder.fill_scaled(start..end, scaling, out)? => Ok(()),
            _ => crate::scaling::fill_in_two_passes(self, rows, scaling, out),
        }
    }

    #[inline]
    fn check_output(&self, rows: Rows, bytes: usize) -> Result<bool> {
        let any = self.check(rows)?;
        let fits = value_width(&self.dtype).is_some_and(|width| width * rows.len() == bytes);
        ensure!(fits, "{} rows of {} do not make {bytes} bytes", rows.len(), self.dtype);
        Ok(any)
    }

    /// [`fill`](Self::fill) into new memory.
    pub fn values<T: Pod>(&self, rows: Rows) -> Result<PoolVec<T>> {
        let mut values = PoolVec::new(rows.len())?;
        self.fill(rows, &mut values)?;
        Ok(values)
    }

    /// Writes integers of any type as `T`, converted as by `as`.
    pub fn fill_integers<T: Integer>(&self, rows: Rows, out: &mut [T]) -> Result<()> {
        let ptype = self.dtype.ptype().ok_or_else(|| corrupt!("{} is used where integers must be", self.dtype))?;
        if ptype.width() == size_of::<T>() {
            return self.fill(rows, out);
        }
        ensure!(rows.len() == out.len(), "{} rows do not make {} integers", rows.len(), out.len());
        match_integer!(ptype, Stored => {
            let mut stored = vec![0 as Stored; rows.len().min(BLOCK_ROWS)];
            rows.blocks().try_for_each(|(rows, place)| {
                let stored = &mut stored[..rows.len()];
                self.fill(rows, stored)?;
                dispatch!(out[place].iter_mut().zip(stored).for_each(|(out, value)| *out = T::from_bits(value.to_bits())));
                Ok(())
            })
        })
    }

    /// [`fill_integers`](Self::fill_integers) into new memory.
    pub fn integers<T: Integer>(&self, rows: Rows) -> Result<PoolVec<T>> {
        let mut values = PoolVec::new(rows.len())?;
        self.fill_integers(rows, &mut values)?;
        Ok(values)
    }

    /// One integer as an offset or length. A negative one comes out too large for any range check.
    pub fn index(&self, row: usize) -> Result<usize> {
        let mut value = [0u64];
        self.fill_integers(Rows::At(&[row]), &mut value)?;
        Ok(value[0] as usize)
    }

    /// For an array of `n + 1` offsets: where each of some rows starts, and where it ends. Nothing is checked.
    pub fn ranges(&self, rows: Rows) -> Result<(PoolVec<u64>, PoolVec<u64>)> {
        Ok((self.integers(rows)?, self.integers(rows.shift(1, &mut Vec::new()))?))
    }

    /// Clears the bits of rows that are null or fail `test`. Bit 0 of the mask is row `start`.
    pub fn retain(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<()> {
        if test.is_empty() {
            mask.clear();
        }
        if !self.check(Rows::Range(start, start + mask.len()))? || !mask.any() {
            return Ok(());
        }
        if self.decoder.retain(start, test, mask)? { Ok(()) } else { self.retain_decoded(start, test, mask) }
    }

    /// [`retain`](Self::retain) by decoding: the plain twin of every shortcut.
    pub fn retain_decoded(&self, start: usize, test: &Test, mask: &mut Mask) -> Result<()> {
        filter::retain_decoded(self, start, test, mask)
    }

    /// Clears the bits of null rows. Bit 0 of the mask is row `start`.
    pub fn retain_valid(&self, start: usize, mask: &mut Mask) -> Result<()> {
        if let Some(nulls) = self.nulls(Rows::Range(start, start + mask.len()))? {
            mask.and(nulls.inner());
        }
        Ok(())
    }

    /// One field of a struct array, null where the struct is.
    pub fn field(&self, index: usize) -> Result<Self> {
        let dtype = self.dtype.field(index).ok_or_else(|| corrupt!("{} has no field {index}", self.dtype))?;
        Ok(match self.decoder.field(index)? {
            Some(field) => field.with_dtype(dtype),
            None => plain::structs::project(self.clone(), index, dtype),
        })
    }
}
