//! Reads any bytes as CSV and prints the result. The first byte chooses the options.
#![no_main]

use vortical_csv::{DateOrder, DecimalMark, Input, ReadOptions, Style, Writer, read};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((flags, text)) = bytes.split_first() else { return };
    // Letters, which most files start with, leave the rarer options off.
    let flag = |bit: u8| (flags ^ 0x60) >> bit & 1 == 1;
    let options = ReadOptions {
        no_header: flag(0),
        keep_empty_rows: flag(1),
        raw_text: flag(2),
        delimiter: flag(3).then_some(b','),
        no_quotes: flag(4),
        decimal: flag(5).then_some(DecimalMark::Comma),
        date_order: flag(6).then_some(DateOrder::DayFirst),
        skip: flag(7).then_some(1),
        ..ReadOptions::default()
    };
    let _any_outcome = read(
        &[Input::from_bytes("input.csv", text)],
        &options,
        |schema| Ok(Writer::new(std::io::sink(), &schema, Style::CSV)),
        |writer, batch| {
            batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap());
            writer.write(&batch)
        },
    );
});
