//! Training, encoding, decoding and filtering one chunk of sentences.

#[path = "../../../array/tests/support/text_bench.rs"]
mod text_bench;

use criterion::Criterion;
use text_bench::text::child;
use vortical_array::Registry;
use vortical_onpair::{Children, Dictionary, Effort};

fn main() {
    text_bench::run(
        &mut Criterion::default().configure_from_args(),
        &Registry::new().with(vortical_onpair::ID, vortical_onpair::open),
        |strings| Dictionary::train(strings, Effort::Quick),
        |dictionary, strings| {
            let encoded = dictionary.encode(strings);
            let [token_offsets, offsets, lengths] =
                [&encoded.token_offsets, &encoded.offsets, &strings.lengths()].map(|values| child(values));
            let codes = child(&encoded.codes);
            encoded.node(Children { token_offsets, codes, offsets, lengths, validity: None })
        },
    );
}
