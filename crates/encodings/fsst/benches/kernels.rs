//! Training, encoding, decoding and filtering one chunk of sentences.

#[path = "../../../array/tests/support/text_bench.rs"]
mod text_bench;

use criterion::Criterion;
use text_bench::text::child;
use vortical_array::Registry;
use vortical_fsst::{Form, Table};

fn main() {
    text_bench::run(
        &mut Criterion::default().configure_from_args(),
        &Registry::new().with(vortical_fsst::ID, vortical_fsst::open),
        |strings| Table::train(strings, 32 << 10),
        |table, strings| {
            let encoded = table.encode(strings);
            table.node(encoded.codes, child(&encoded.offsets), child(&strings.lengths()), None, Form::Current)
        },
    );
}
