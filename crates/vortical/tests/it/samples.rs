//! A small file for every encoding.

use std::sync::Arc;

use arrow_array::builder::{Int32Builder, MapBuilder, StringBuilder};
use arrow_array::types::{Int8Type, Int32Type};
use arrow_array::*;
use arrow_schema::{DataType, Field, Schema};
use vortical::array::plain::{boolean, chunked, list, masked, primitive, structs, varbin};
use vortical::array::{Child, ColumnCompressor, Compressed, Compressor, Node};
use vortical::btrblocks::BtrBlocks;
use vortical::buffer::Bytes;
use vortical::dtype::{DType, Kind, PType};
use vortical::{Edition, Result, WriteOptions, default_registry};
use vortical_fastlanes::{bitpacked, rle};

/// A table of one column, and how to write it.
pub struct Sample {
    pub table: RecordBatch,
    options: WriteOptions,
}

impl Sample {
    pub fn new(values: impl Array + 'static, options: WriteOptions) -> Self {
        Self { table: RecordBatch::try_from_iter([("a", Arc::new(values) as ArrayRef)]).unwrap(), options }
    }

    pub fn write(&self, checksums: bool) -> Vec<u8> {
        let mut bytes = Vec::new();
        let options = self.options.clone().checksums(checksums);
        let mut writer = options.to_sink(&mut bytes, self.table.schema()).unwrap();
        writer.write(&self.table).unwrap();
        writer.finish().unwrap();
        bytes
    }
}

/// Stores the column as a given tree, which the compressor would not choose or cannot make.
#[derive(Clone)]
struct Given(Node);

impl Compressor for Given {
    fn column(&self, name: &str, dtype: &DType, shared: bool) -> Result<Box<dyn ColumnCompressor>> {
        if name == "a" {
            Ok(Box::new(self.clone()))
        } else {
            BtrBlocks::new(Edition::default()).column(name, dtype, shared)
        }
    }
}

impl ColumnCompressor for Given {
    fn compress(&mut self, _: &[ArrayRef]) -> Result<Vec<Compressed>> {
        Ok(vec![self.0.clone().into()])
    }
}

fn given(node: Node, kind: Kind, len: usize) -> Sample {
    let dtype = DType::new(kind, true);
    let array = default_registry().open(&node, &dtype, len).unwrap();
    let values = array.read(array.all(), &dtype.to_arrow()).unwrap();
    let table = RecordBatch::try_from_iter_with_nullable([("a", values, true)]).unwrap();
    Sample { table, options: WriteOptions::new().compressor(Given(node)) }
}

fn chosen(values: impl Array + 'static, candidates: &str) -> Sample {
    Sample::new(values, WriteOptions::new().global_dict(false).candidates("a", candidates.split(' ')))
}

/// A value for each row, or null for one row in eleven.
fn rows<T, A: FromIterator<Option<T>>>(len: i32, value: impl Fn(i32) -> T) -> A {
    (0..len).map(|row| (row % 11 != 3).then(|| value(row))).collect()
}

pub fn samples() -> Vec<Sample> {
    [compressed(), nested(), built_by_hand()].into_iter().flatten().collect()
}

fn compressed() -> Vec<Sample> {
    let noise = |row: i32| row * 7919 % 251;
    let outlier = |row: i32, rare: i32| if row % 97 == 5 { rare } else { noise(row) % 4 };
    let url = |row: i32| format!("https://example.com/straße/{}", noise(row) % 40);
    let cents: Decimal128Array = rows(60, |row| noise(row).into());
    let huge: Decimal128Array = rows(5, |row| i128::from(noise(row)) << 80);
    vec![
        chosen(rows::<_, Int32Array>(1100, |row| 1000 + outlier(row, 90_000) / 2), "for bitpacked"),
        chosen(rows::<_, Int16Array>(700, |row| outlier(row, -30_000) as i16 - 2), "zigzag bitpacked"),
        chosen(
            rows::<_, Float64Array>(500, |row| f64::from(outlier(row, 7)) / if row == 9 { 3.0 } else { 4.0 }),
            "alp for bitpacked",
        ),
        chosen(Int64Array::from_iter_values((0..100).map(|row| 5 - 7 * row)), "sequence"),
        chosen(Int32Array::from_iter((0..400).map(|row| (row / 50 != 4).then(|| noise(row / 50)))), "runend"),
        chosen(Int64Array::from_iter((0..400).map(|row| (row % 100 == 0).then(|| noise(row).into()))), "sparse"),
        chosen(rows::<_, Int64Array>(200, |row| i64::from(noise(row) % 5) << 40), "dict"),
        chosen(rows::<_, Int64Array>(200, |row| (row * row).into()), "pco"),
        chosen(cents.with_precision_and_scale(15, 2).unwrap(), "decimal_byte_parts"),
        chosen(rows::<_, StringArray>(60, url), "fsst"),
        chosen(rows::<_, StringArray>(60, url), "zstd"),
        chosen(rows::<_, StringArray>(100, |_| "the same value"), "constant masked"),
        chosen(rows::<_, StringArray>(150, url), "onpair"),
        Sample::new(huge, WriteOptions::new()),
        Sample::new(rows::<_, BooleanArray>(70, |row| noise(row) < 99), WriteOptions::new()),
        Sample::new(rows::<_, Date32Array>(9, noise), WriteOptions::new().edition(Edition::Core2025_05_0)),
        Sample::new(rows::<_, StringViewArray>(5, url), WriteOptions::new().cascade_depth(0)),
        Sample::new(rows::<_, DictionaryArray<Int8Type>>(50, |row| ["x", "yz"][row as usize % 2]), WriteOptions::new()),
    ]
}

fn nested() -> Vec<Sample> {
    let native = || WriteOptions::new().edition(Edition::Core2026_08_3);
    let lists = |len: fn(i32) -> i32| rows::<_, Vec<_>>(12, |row| (0..len(row)).map(Some).collect::<Vec<_>>());
    let mut maps = MapBuilder::new(None, StringBuilder::new(), Int32Builder::new());
    for row in 0..5 {
        maps.keys().append_value(format!("key {row}"));
        maps.values().append_value(row);
        maps.append(true).unwrap();
    }
    let part = |name, bytes: &[u8]| {
        let values: ArrayRef = Arc::new(BinaryViewArray::from(vec![bytes; 3]));
        (Arc::new(Field::new(name, DataType::BinaryView, name == "value")), values)
    };
    let variants = StructArray::from(vec![part("metadata", &[1, 0, 0]), part("value", &[12, 42])]);
    let field = Field::new("a", variants.data_type().clone(), false);
    let field = field.with_metadata([("ARROW:extension:name".into(), "arrow.parquet.variant".into())].into());
    let variants = RecordBatch::try_new(Schema::new(vec![field]).into(), vec![Arc::new(variants)]).unwrap();
    let numbers: ArrayRef = Arc::new(rows::<_, Int8Array>(4, |row| row as i8));
    let fields = vec![Field::new("b", DataType::Int8, true)];
    vec![
        Sample::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists(|row| row % 3)), native()),
        Sample::new(FixedSizeListArray::from_iter_primitive::<Int32Type, _, _>(lists(|_| 2), 2), native()),
        Sample::new(
            StructArray::new(fields.into(), vec![numbers], Some(vec![true, false, true, true].into())),
            native(),
        ),
        Sample::new(maps.finish(), native()),
        Sample { table: variants, options: native() },
    ]
}

fn built_by_hand() -> Vec<Sample> {
    let node = |id, metadata: &[u8], children: Vec<Node>| Node { metadata: metadata.into(), children, ..Node::new(id) };
    let small = |values: &[u8]| Child { node: primitive::node(values.to_vec(), None), ptype: PType::U8 };
    let valid = |len| boolean::node(&(0..len).map(|row| row != 1).collect(), None);
    let signed = || primitive::node(vec![-1i8, 2, 3], Some(valid(3)));
    let packed_bits = || {
        let bits: Vec<_> = (0..1024).map(|row| u8::from(row % 5 == 0)).collect();
        bitpacked::node(bitpacked::encode(&bits, 0, 1, None).bytes, 1, None, None)
    };
    let floats = [1.1f32, 1.7, 300.3, 1.2];
    let split = vortical_alp::rd::Split::train(&floats);
    let parts = vortical_alp::rd::encode(&floats, &split, None);
    let parts =
        vortical_alp::rd::node(&split, primitive::node(parts.codes, None), primitive::node(parts.right, None), None);
    let bits = Child { node: packed_bits(), ptype: PType::U8 };
    let runs = rle::node(primitive::node(vec![0.5f32, -2.0], None), 2, bits, small(&[0]), 1);
    let timestamp = Field::new("", DataType::Timestamp(arrow_schema::TimeUnit::Millisecond, None), true);
    let timestamp = DType::from_arrow(&timestamp, Edition::default()).unwrap().kind;
    let times = [signed(), small(&[7, 8, 9]).node, small(&[0, 99, 1]).node];
    let [days, seconds, subseconds] = times;
    let times = vortical_datetime_parts::node([(PType::I8, days), (PType::U8, seconds), (PType::U8, subseconds)]);
    let record = Kind::List(DType::new_struct([("b", DType::new(Kind::Primitive(PType::I8), true))], true).into());
    let records = list::view_node(structs::node([signed()], Some(valid(3))), 3, small(&[1, 0]), small(&[2, 2]), None);
    let text = varbin::node(Bytes::from_vec("añob".as_bytes().to_vec()), small(&[0, 3, 4, 5]), None);
    let frame = vortical_zstd::Encoder::new(1, 99).unwrap().numbers(&[5u8; 40], None).unwrap().buffers.remove(0);
    let wrapped = [b"\x0a\x10vortex.primitive", &[0x1a, 1, 40, 0x22, 1, 1][..]].concat();
    let views = StringViewArray::from(vec!["añob", "more than twelve bytes", "größer als zwölf"]);
    let (data, views) = (Bytes::new(views.data_buffers()[0].clone(), 1), Bytes::from_vec(views.views().to_vec()));
    let views = node("vortex.varbinview", &[], vec![valid(3)]).with_buffer(data).with_buffer(views);
    let bases = vortical_sequence::node(0, 1, PType::U8);
    let wide = Kind::Decimal { precision: 40, scale: 2 };
    vec![
        given(parts, Kind::Primitive(PType::F32), 4),
        given(runs, Kind::Primitive(PType::F32), 1000),
        given(times, timestamp, 3),
        given(records, record, 2),
        given(masked::node(text, valid(3)), Kind::Utf8, 3),
        given(views, Kind::Utf8, 3),
        given(chunked::node([(3, signed()), (3, signed())]), Kind::Primitive(PType::I8), 6),
        given(
            node("fastlanes.delta", &[8, 0x80, 8], vec![bases, packed_bits(), valid(99)]),
            Kind::Primitive(PType::U8),
            99,
        ),
        given(
            node("vortex.decimal_byte_parts.v2", &[8, 4, 0x12, 1, 0], vec![signed(), small(&[1, 2, 3]).node]),
            wide,
            3,
        ),
        given(node("vortex.widen", &[8, 4], vec![signed()]), Kind::Primitive(PType::I64), 3),
        given(node("vortex.null", &[], vec![]), Kind::Null, 3),
        given(
            node("vortex.bytebool", &[], vec![valid(3)]).with_buffer(Bytes::from_vec(vec![1u8, 0, 0])),
            Kind::Bool,
            3,
        ),
        given(node("vortex.zstd_buffers", &wrapped, vec![]).with_buffer(frame), Kind::Primitive(PType::U8), 40),
    ]
}
