//! Round trips through pages.

use arrow_array::types::{Float16Type, Float64Type, Int32Type, UInt16Type};
use arrow_array::{ArrowPrimitiveType, PrimitiveArray};
use arrow_buffer::{BooleanBuffer, NullBuffer, ScalarBuffer};
use rand::prelude::*;
use vortical_array::check::assert_decodes;
use vortical_array::{Registry, Rows, plain};
use vortical_buffer::Bytes;
use vortical_dtype::{DType, Kind, PType};
use vortical_pco::{ID, encode, open};

fn check<T: ArrowPrimitiveType, W: bytemuck::Pod>(len: usize, valid: f64, value: impl Fn(u16) -> W) {
    let mut random = StdRng::seed_from_u64(len as u64);
    let values: Vec<_> = (0..len).map(|_| value(random.random_range(0..1000))).collect();
    let nulls = (valid < 1.0).then(|| NullBuffer::new(BooleanBuffer::collect_bool(len, |_| random.random_bool(valid))));
    let ptype = PType::from_arrow(&T::DATA_TYPE).unwrap();
    let validity = nulls.as_ref().map(|nulls| plain::boolean::node(nulls.inner(), None));
    let node = encode(&values, ptype, nulls.as_ref(), 4, &mut Default::default()).unwrap().node(validity);
    let bytes = arrow_buffer::Buffer::from_slice_ref(bytemuck::cast_slice::<_, u8>(&values));
    let expected = PrimitiveArray::<T>::new(ScalarBuffer::new(bytes, 0, len), nulls);
    let array = Registry::new().with(ID, open).open(&node, &DType::new(Kind::Primitive(ptype), true), expected.len());
    assert_decodes(&array.unwrap(), &expected);
}

#[test]
fn each_kind_of_number_round_trips_with_and_without_nulls() {
    check::<Int32Type, _>(20_000, 1.0, |value| i32::from(value) - 500);
    check::<Float64Type, _>(20_001, 0.7, |value| f64::from(value) / 100.0);
    check::<Float16Type, _>(300, 0.9, |value| value);
    check::<UInt16Type, _>(100, 0.0, |value| value);
}

#[test]
fn only_the_pages_asked_for_are_decoded() {
    let values: Vec<u32> = (0..270_000).map(|row| row % 1000).collect();
    let mut node = encode(&values, PType::U32, None, 0, &mut Default::default()).unwrap().node(None);
    let chunks = 2;
    node.buffers[chunks] = Bytes::from_vec(Vec::<u8>::new());
    let array = Registry::new().with(ID, open).open(&node, &PType::U32.into(), values.len()).unwrap();
    for row in [32_768, 40_000, 33_000, 269_999] {
        assert_eq!(*array.values::<u32>(Rows::At(&[row])).unwrap(), [values[row]]);
    }
    assert!(array.values::<u32>(Rows::At(&[8191])).is_err());
}
