//! Integer children whose type is ours to choose.

use vortical_array::{Child, match_word};
use vortical_dtype::PType;
use vortical_simd::dispatch;

use crate::context::{Context, Scheme};
use crate::number::{self, NumberPlan, Numbers};
use crate::word::Word;

/// Compresses lengths, codes and other unsigned numbers in the narrowest type that holds them.
pub(crate) fn unsigned<T: Word>(values: &[T], cx: Context) -> Child {
    narrowed(Numbers::new(values, unsigned_type::<T>(), None), cx)
}

/// Compresses numbers that never decrease.
pub(crate) fn offsets<T: Word>(values: &[T], cx: Context) -> Child {
    offsets_below(values, values.last().map_or(0, |last| last.to_bits()), cx)
}

/// Compresses numbers that never decrease, in a type that also holds `limit`.
pub(crate) fn offsets_below<T: Word>(values: &[T], limit: u64, cx: Context) -> Child {
    let ptype = PType::unsigned_for(limit);
    let cx = cx.without(&[Scheme::Dict, Scheme::Rle, Scheme::Sparse]);
    convert(Numbers::new(values, unsigned_type::<T>(), None), ptype, &mut NumberPlan::default(), cx)
}

/// Compresses row numbers that strictly increase.
pub(crate) fn positions(rows: &[u32], cx: Context) -> Child {
    offsets(rows, cx.without(&[Scheme::RunEnd]).without_patches())
}

/// Compresses integers in the narrowest type of the same signedness. Null rows count too.
pub(crate) fn narrowed<T: Word>(numbers: Numbers<T>, cx: Context) -> Child {
    convert(numbers, narrowest(numbers), &mut NumberPlan::default(), cx)
}

/// The narrowest type of the same signedness that holds all the values.
pub(crate) fn narrowest<T: Word>(numbers: Numbers<T>) -> PType {
    if numbers.ptype.is_signed() {
        // The highest bit that differs from the one below it is the last that a signed value needs.
        let needed =
            dispatch!(numbers.values.iter().fold(T::default(), |all, &v| all | (v ^ T::from_bits(v.to_bits() << 1))));
        PType::unsigned_for(needed.to_bits()).to_signed()
    } else {
        PType::unsigned_for(dispatch!(numbers.values.iter().fold(T::default(), |all, &value| all | value)).to_bits())
    }
}

/// Compresses integers as `ptype`, which holds them and is no wider than `T`, or else as 16 bits for pco's sake.
pub(crate) fn convert<T: Word>(numbers: Numbers<T>, mut ptype: PType, plan: &mut NumberPlan, cx: Context) -> Child {
    if ptype.width() == 1 && size_of::<T>() > 1 && cx.allows(Scheme::Pco) && numbers.values.len() > 256 {
        ptype = if ptype.is_signed() { PType::I16 } else { PType::U16 };
    }
    let node = if ptype.width() == size_of::<T>() {
        number::compress_chunk(numbers, plan, cx)
    } else {
        match_word!(ptype.width(), U => {
            let values: Vec<U> = truncate_all(numbers.values);
            number::compress_chunk(Numbers::new(&values, ptype, numbers.nulls), plan, cx)
        })
    };
    Child { node, ptype }
}

pub(crate) fn truncate_all<T: Word, U: Word>(values: &[T]) -> Vec<U> {
    let mut narrow = vec![U::default(); values.len()];
    dispatch!(narrow.iter_mut().zip(values).for_each(|(narrow, value)| *narrow = U::from_bits(value.to_bits())));
    narrow
}

fn unsigned_type<T: Word>() -> PType {
    PType::unsigned_for(T::from_bits(u64::MAX).to_bits())
}
