//! Ordinary inputs that have broken other Vortex readers and writers.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{BooleanBuffer, i256};
use arrow_schema::{DataType, Field, Schema, TimeUnit, UnionFields, UnionMode};
use vortical::array::plain::{boolean, constant, list, masked, primitive, varbin};
use vortical::array::{Child, ColumnCompressor, Compressed, Compressor, Node, patches};
use vortical::buffer::Bytes;
use vortical::dtype::{DType, Kind, PType, Scalar};
use vortical::{Edition, ErrorKind, Expr, File, Result, WriteOptions};

use crate::exact::{assert_holds, editions_for, round_trip, table, write};
use crate::random_table::Generator;

/// Three zones, the last of them short.
const ROWS: usize = 20_000;

fn stored(column: impl Array + 'static) -> File {
    round_trip(&table([Arc::new(column) as _]))
}

fn count(file: &File, filter: &str) -> usize {
    file.scan().filter(Expr::parse(filter).unwrap()).count().unwrap() as usize
}

fn extremes(file: &File) -> [Option<(Scalar, bool)>; 2] {
    let statistics = file.footer().statistics(0).unwrap();
    [statistics.min, statistics.max]
}

fn exactly(min: Scalar, max: Scalar) -> [Option<(Scalar, bool)>; 2] {
    [Some((min, true)), Some((max, true))]
}

fn cast(array: impl Array, data_type: &DataType) -> ArrayRef {
    arrow_cast::cast(&array, data_type).unwrap()
}

/// Stores the column `c0` as a tree that another writer might have chosen, and other columns plainly.
#[derive(Clone)]
struct Handmade(Node);

impl Compressor for Handmade {
    fn column(&self, name: &str, dtype: &DType, _: bool) -> Result<Box<dyn ColumnCompressor>> {
        if name == "c0" {
            Ok(Box::new(self.clone()))
        } else {
            vortical::btrblocks::BtrBlocks::default().column(name, dtype, false)
        }
    }
}

impl ColumnCompressor for Handmade {
    fn compress(&mut self, _: &[ArrayRef]) -> Result<Vec<Compressed>> {
        Ok(vec![self.0.clone().into()])
    }
}

#[track_caller]
fn assert_reads_as(tree: Node, expected: impl Array + 'static) {
    let table = table([Arc::new(expected) as _]);
    let bytes = write(&WriteOptions::new().compressor(Handmade(tree)), std::slice::from_ref(&table));
    assert_holds(&File::from_bytes(bytes).unwrap(), &table);
}

fn bytes(values: &[u8]) -> Child {
    Child { node: primitive::node(values.to_vec(), None), ptype: PType::U8 }
}

fn valid(bits: &[u8]) -> Option<Node> {
    Some(boolean::node(&bits.iter().map(|&bit| bit == 1).collect::<BooleanBuffer>(), None))
}

#[test]
fn nulls_stay_null_whichever_child_holds_them() {
    let expected = || Int32Array::from(vec![Some(5), None, Some(5)]);
    let null_code = Child { node: primitive::node(vec![0u8, 0, 0], valid(&[1, 0, 1])), ptype: PType::U8 };
    let null_value = || primitive::node(vec![5, 9], valid(&[1, 0]));
    assert_reads_as(vortical_dict::node(null_code, true, primitive::node(vec![5], None), 1), expected());
    assert_reads_as(vortical_dict::node(bytes(&[0, 1, 0]), false, null_value(), 2), expected());
    let stacked = vortical_dict::node(bytes(&[0, 1, 0]), false, null_value(), 2);
    assert_reads_as(vortical_runend::node(bytes(&[1, 2, 3]), stacked, 3), expected());
    assert_reads_as(
        masked::node(constant::node(&Scalar::Int(5), &PType::I32.into()), valid(&[1, 0, 1]).unwrap()),
        expected(),
    );

    let price = |row: usize| (!row.is_multiple_of(7)).then_some((row * row % 50) as f64 / 100.0);
    assert_eq!(count(&stored(Float64Array::from_iter((0..ROWS).map(price))), "c0 IS NULL"), ROWS.div_ceil(7));
}

#[test]
fn a_null_fill_patch_or_run_is_not_zero_or_empty() {
    let dtype = DType::new(Kind::Primitive(PType::I32), true);
    let patch = |validity| patches::Encoded::new(1, bytes(&[1]), primitive::node(vec![4], valid(validity)));
    assert_reads_as(
        vortical_sparse::node(&Scalar::Null, &dtype, patch(&[1])),
        Int32Array::from(vec![None, Some(4), None]),
    );
    assert_reads_as(vortical_sparse::node(&Scalar::Int(7), &dtype, patch(&[0])), Int32Array::from(vec![Some(7), None]));
    for is_set in [|row| row % 997 == 0, |row| row / 3000 % 2 == 0] {
        let rows = || (0..ROWS).map(|row| is_set(row).then_some(row % 2));
        let nulls = rows().filter(Option::is_none).count();
        assert_eq!(
            count(&stored(Int64Array::from_iter(rows().map(|row| row.map(|bit| bit as i64)))), "c0 IS NULL"),
            nulls
        );
        assert_eq!(
            count(&stored(StringArray::from_iter(rows().map(|row| row.map(|bit| ["", "a"][bit])))), "c0 IS NULL"),
            nulls
        );
    }
}

#[test]
fn a_null_column_or_chunk_of_any_type_matches_is_null() {
    for field in Generator::new(1).table(150, 0, 2).schema().fields() {
        let nulls = table([new_null_array(field.data_type(), 300)]);
        assert_eq!(count(&round_trip(&nulls), "c0 IS NULL"), 300, "{field}");
    }
    let late = stored(StringArray::from_iter((0..70_000).map(|row| (row >= 65_536).then_some("late"))));
    assert_eq!((count(&late, "c0 IS NULL"), count(&late, "c0 = 'late'")), (65_536, 4464));
}

#[test]
fn null_and_empty_stay_distinct() {
    let lists = [Some(vec![]), None, Some(vec![None, Some(1)]), Some(vec![]), None, None];
    assert_eq!(count(&stored(ListArray::from_iter_primitive::<Int32Type, _, _>(lists)), "c0 IS NULL"), 3);
    let text = stored(StringArray::from_iter((0..ROWS).map(|row| (row % 2 == 0).then_some(""))));
    assert_eq!((count(&text, "c0 = ''"), count(&text, "c0 IS NULL")), (ROWS / 2, ROWS / 2));
}

#[test]
fn the_upper_half_of_unsigned_types_is_not_negative() {
    let file = stored(UInt64Array::from_iter_values((0..ROWS as u64).map(|row| if row < 9000 { row } else { !row })));
    assert_eq!(extremes(&file), exactly(Scalar::UInt(0), Scalar::UInt(!9000)));
    assert_eq!(count(&file, "c0 > 9223372036854775807"), ROWS - 9000);
    assert_eq!(extremes(&stored(UInt8Array::from(vec![200, 3, 255]))), exactly(Scalar::UInt(3), Scalar::UInt(255)));
}

#[test]
fn narrow_children_have_the_width_and_sign_that_the_file_declares() {
    let text = varbin::node(Bytes::from_vec(vec![b'x'; 200]), bytes(&[0, 130, 200]), None);
    assert_reads_as(text, StringArray::from(vec!["x".repeat(130), "x".repeat(70)]));
    let lists = list::node(primitive::node(vec![1; 200], None), 200, bytes(&[0, 130, 200]), None);
    assert_reads_as(
        lists,
        ListArray::from_iter_primitive::<Int32Type, _, _>([130, 70].map(|len| Some(vec![Some(1); len]))),
    );
    let afternoon = [
        (PType::I8, primitive::node(vec![-1i8], None)),
        (PType::U16, primitive::node(vec![54_000u16], None)),
        (PType::U8, bytes(&[200]).node),
    ];
    assert_reads_as(vortical_datetime_parts::node(afternoon), TimestampMillisecondArray::from(vec![-32_399_800]));
}

#[test]
fn a_pattern_that_breaks_outside_the_sample_loses_nothing() {
    for odd in [1, 33_333, 65_535, 69_999] {
        let rows = || (0..70_000i64).map(|row| (row != odd).then_some(row));
        round_trip(&table([
            Arc::new(Int64Array::from_iter_values(rows().map(|row| row.map_or(i64::MIN, |row| 3 * row)))) as _,
            Arc::new(Float64Array::from_iter_values(
                rows().map(|row| row.map_or(1e-300, |row| (row % 977) as f64 / 10.0)),
            )) as _,
            Arc::new(StringArray::from_iter_values(rows().map(|row| row.map_or("other", |_| "same")))) as _,
        ]));
    }
}

#[test]
fn unusual_pairs_of_type_and_encoding_read() {
    let tiny = vortical_dict::node(bytes(&[1, 0, 1]), false, primitive::node(vec![-128i8, 127], None), 2);
    assert_reads_as(tiny, Int8Array::from(vec![127, -128, 127]));
    let runs = vortical_runend::node(bytes(&[2, 3]), primitive::node(vec![-0.0f32, f32::NAN], None), 2);
    assert_reads_as(runs, Float32Array::from(vec![-0.0, -0.0, f32::NAN]));
    assert_reads_as(
        vortical_dict::node(bytes(&[1, 0]), false, valid(&[1, 0]).unwrap(), 2),
        BooleanArray::from(vec![false, true]),
    );
}

#[test]
fn nan_and_both_zeros_keep_their_bits_and_their_matches() {
    let value = |row: usize| match row {
        0 => f64::from_bits(0xfff8_0000_0000_1234),
        8192..16_384 => f64::NAN,
        1 => -0.0,
        2 => 0.0,
        _ => 1.5,
    };
    let file = stored(Float64Array::from_iter_values((0..ROWS).map(value)));
    assert_eq!(file.footer().statistics(0).unwrap().nan_count, Some(8193));
    assert_eq!(["c0 = 0", "c0 = 1.5", "c0 > 2"].map(|filter| count(&file, filter)), [2, ROWS - 8195, 8193]);
    let bounds = &file.zones(0).unwrap()[0].bounds;
    let floats = |values: [Option<f64>; 3]| Some(Arc::new(Float64Array::from(values.to_vec())) as ArrayRef);
    assert_eq!(
        (&bounds.min, &bounds.max),
        (&floats([Some(-0.0), None, Some(1.5)]), &floats([Some(1.5), None, Some(1.5)]))
    );
}

#[test]
fn decimals_of_every_width_keep_value_precision_and_scale() {
    for (digits, data_type) in [
        (9, DataType::Decimal32(9, 2)),
        (18, DataType::Decimal64(18, -3)),
        (38, DataType::Decimal128(38, 38)),
        (76, DataType::Decimal256(76, 0)),
    ] {
        let most = i256::from(10).wrapping_pow(digits) - i256::ONE;
        let (DataType::Decimal32(_, scale)
        | DataType::Decimal64(_, scale)
        | DataType::Decimal128(_, scale)
        | DataType::Decimal256(_, scale)) = data_type
        else {
            unreachable!()
        };
        let wide =
            Decimal256Array::from(vec![most, -most, i256::ZERO]).with_precision_and_scale(digits as u8, scale).unwrap();
        assert_eq!(extremes(&stored(cast(wide, &data_type))), exactly(Scalar::Decimal(-most), Scalar::Decimal(most)));
    }
}

#[test]
fn the_last_day_of_year_9999_is_written_with_statistics() {
    assert_eq!(
        extremes(&stored(Date32Array::from(vec![0, 2_932_896]))),
        exactly(Scalar::Int(0), Scalar::Int(2_932_896))
    );
    let last = 253_402_300_799_999_999;
    let file = stored(TimestampMicrosecondArray::from_iter_values(
        (0..ROWS as i64).map(|row| if row > 9000 { last } else { row }),
    ));
    assert_eq!(count(&file, "c0 >= '9999-12-31 23:59:59'"), ROWS - 9001);
    assert_eq!(count(&file, "c0 < '9999-12-31'"), 9001);
}

#[test]
fn timestamps_keep_unit_and_zone_and_compare_as_instants_also_before_1970() {
    let minutes =
        TimestampSecondArray::from_iter_values((-15_000..5000).map(|minute| minute * 60 + 1)).with_timezone("UTC");
    for unit in [TimeUnit::Second, TimeUnit::Millisecond, TimeUnit::Microsecond, TimeUnit::Nanosecond] {
        for zone in ["UTC", "+00:00", "America/Lima", "+05:30"] {
            let file = stored(cast(minutes.clone(), &DataType::Timestamp(unit, Some(zone.into()))));
            assert_eq!(count(&file, "c0 < '1970-01-01T00:00:00+01:00'"), 15_000 - 60, "{unit} {zone}");
        }
    }
}

#[test]
fn a_value_of_tens_of_megabytes_comes_back() {
    stored(StringArray::from(vec!["small".into(), "0123456789abcdef".repeat(20 << 16), String::new()]));
}

#[test]
fn text_is_ordered_by_its_bytes() {
    // In UTF-16, the crab would come before U+FF5E.
    let file = stored(StringViewArray::from_iter_values((0..ROWS).map(|row| ["z", "\u{ff5e}", "🦀"][row / 8192])));
    assert_eq!(extremes(&file), exactly(Scalar::Bytes("z".into()), Scalar::Bytes("🦀".into())));
    assert_eq!(count(&file, "c0 > '\u{ff5e}'"), ROWS - 16_384);
}

#[test]
fn shortened_bounds_lose_no_match_and_are_not_called_exact() {
    for edition in [Edition::Core2025_05_0, Edition::default()] {
        for filler in ["a", "é", "東", "\u{7f}", "\u{d7ff}", "\u{10ffff}"] {
            let long = |row: usize| format!("{}{}", filler.repeat(70), row / 5000);
            let table = table([Arc::new(StringArray::from_iter_values((0..9000).map(long))) as _]);
            let file =
                File::from_bytes(write(&WriteOptions::new().edition(edition).cascade_depth(0), &[table])).unwrap();
            assert!(extremes(&file).iter().flatten().all(|(_, exact)| !exact));
            assert_eq!([0, 5000].map(|row| count(&file, &format!("c0 = '{}'", long(row)))), [5000, 4000]);
        }
    }
    let [min, max] = extremes(&stored(BinaryArray::from_iter_values([[0xff; 70]])));
    assert_eq!((min, max), (Some((Scalar::Bytes(vec![0xff; 64]), false)), None));
}

#[test]
fn arrow_variants_metadata_and_odd_names_come_back_in_every_edition() {
    let random = Generator::new(2).table(200, 9, 2);
    let id = |id: usize| HashMap::from([("PARQUET:field_id".to_string(), id.to_string())]);
    let names =
        ["", " ", "a.b", "A", "a", "\n"].map(String::from).into_iter().chain((0..).map(|index| format!("c{index}")));
    let fields = random.schema_ref().fields().iter().zip(names).enumerate().map(|(index, (field, name))| {
        let field = (**field).clone().with_name(name);
        if field.metadata().is_empty() { field.with_metadata(id(index)) } else { field }
    });
    let schema = Schema::new_with_metadata(fields.collect::<Vec<_>>(), id(0));
    let table = RecordBatch::try_new(schema.into(), random.columns().to_vec()).unwrap().slice(2, 5);
    for &edition in editions_for(&table) {
        assert_holds(
            &File::from_bytes(write(&WriteOptions::new().edition(edition), std::slice::from_ref(&table))).unwrap(),
            &table,
        );
    }
}

#[test]
fn what_cannot_be_stored_is_refused_by_name_before_writing() {
    let union = DataType::Union(UnionFields::from_fields([Field::new("n", DataType::Int8, true)]), UnionMode::Dense);
    let deep = |levels| (1..levels).fold(DataType::Int8, |inner, _| DataType::new_list(inner, true));
    let twice = DataType::Struct(vec![Field::new("x", DataType::Int8, true); 2].into());
    let cases = [
        ("u", union.clone(), "Union"),
        ("l", DataType::new_list(union, true), "Union"),
        ("d", deep(32), "31 levels"),
        ("s", twice, "twice"),
        ("fine", DataType::Utf8, "twice"),
    ];
    for (name, data_type, cause) in cases {
        let schema = Schema::new(vec![Field::new("fine", DataType::Int8, true), Field::new(name, data_type, true)]);
        let mut bytes = Vec::new();
        let error = WriteOptions::new().to_sink(&mut bytes, schema.into()).err().unwrap();
        assert!(error.column() == Some(name) && error.message().contains(cause) && bytes.is_empty(), "{error}");
    }
    stored(new_null_array(&deep(31), 2));
}

#[test]
fn the_first_edition_refuses_by_name_what_its_reader_would_fail_on() {
    let fields = vec![Field::new("x", DataType::Int8, true)];
    for data_type in [DataType::Decimal256(39, 0), DataType::Struct(fields.into())] {
        let table = table([new_null_array(&data_type, 1)]);
        let writer = WriteOptions::new().edition(Edition::Core2025_05_0).to_sink(Vec::new(), table.schema());
        let error = writer.and_then(|mut writer| writer.write(&table).and(writer.finish())).unwrap_err();
        assert_eq!((error.kind(), error.column()), (ErrorKind::Unsupported, Some("c0")));
    }
}

#[test]
fn what_makes_duckdb_fail_is_left_out() {
    assert_eq!(extremes(&stored(Time64NanosecondArray::from(vec![1, 2]))), [None, None]);
    assert_eq!(extremes(&stored(Float32Array::from(vec![1.0, f32::NAN]))), [None, None]);
    assert_eq!(stored(UInt32Array::from_iter_values(0..5000)).segment_node(0).unwrap().to_string(), "for(sequence)");
}

#[test]
fn columns_whose_chunks_end_at_different_rows_stay_aligned() {
    let batch = |start: i32| {
        let labels = DictionaryArray::<Int8Type>::new(vec![0; 700].into(), Arc::new(Int32Array::from(vec![start])));
        table([Arc::new(Int32Array::from_iter_values(start..start + 700)) as _, Arc::new(labels) as _])
    };
    let file = File::from_bytes(write(&WriteOptions::new(), &[0, 700, 1400].map(batch))).unwrap();
    assert_eq!(["c1 = 700 AND c0 >= 1000", "c1 <= c0", "c1 = c0"].map(|filter| count(&file, filter)), [400, 2100, 3]);
}

#[test]
fn a_footer_longer_than_the_first_read_opens() {
    let file = round_trip(&table((0..10_500).map(|column| Arc::new(Int16Array::from(vec![column])) as _)));
    assert!(file.footer().tail().1.len() > 1 << 16);
}

#[test]
fn an_unknown_encoding_fails_only_its_column_and_by_name() {
    let table = table([1, 2].map(|value| Arc::new(Int8Array::from(vec![value])) as _));
    let file = File::from_bytes(write(&WriteOptions::new().compressor(Handmade(Node::new("future.magic"))), &[table]))
        .unwrap();
    assert_eq!(file.scan().columns(["c1"]).take(&[0]).unwrap().column(0).as_ref(), &Int8Array::from(vec![2]));
    let error = file.scan().take(&[0]).unwrap_err();
    assert!(error.kind() == ErrorKind::Unsupported && error.column() == Some("c0"), "{error}");
    assert!(error.message().contains("future.magic"), "{error}");
}
