//! Encodings that we read, but that no file in `testdata/corpus` has and our compressor may never choose.

use arrow_array::{ArrayRef, RecordBatch, record_batch};
use vortical::Result;
use vortical::array::plain::{chunked, primitive};
use vortical::array::{ColumnCompressor, Compressed, Compressor, Node};
use vortical::btrblocks::BtrBlocks;
use vortical::buffer::Bytes;
use vortical::dtype::DType;

/// `3, 1, 2` in one zstd frame that holds a single raw block.
const ZSTD_FRAME: [u8; 12] = [0x28, 0xb5, 0x2f, 0xfd, 0x20, 3, 3 << 3 | 1, 0, 0, 3, 1, 2];

/// Stores each column of [`ByHand::table`] in the encoding that it is named after.
pub struct ByHand;

impl ByHand {
    pub fn table() -> RecordBatch {
        record_batch!(
            ("bytebool", Boolean, [true, false, true]),
            ("chunked", Int32, [7, -8, 9]),
            ("widen", Int64, [-100, 0, 100]),
            ("zstd_buffers", UInt8, [3, 1, 2])
        )
        .unwrap()
    }
}

impl Compressor for ByHand {
    fn column(&self, name: &str, dtype: &DType, shared_dictionary: bool) -> Result<Box<dyn ColumnCompressor>> {
        let with_metadata = |id, metadata: &[u8]| Node { metadata: metadata.into(), ..Node::new(id) };
        Ok(Box::new(Fixed(match name {
            "bytebool" => Node::new("vortex.bytebool").with_buffer(Bytes::from_vec(vec![1u8, 0, 1])),
            "chunked" => chunked::node(
                [vec![7i32, -8], vec![], vec![9]].map(|chunk| (chunk.len(), primitive::node(chunk, None))),
            ),
            // Field 1: the child is i8.
            "widen" => {
                with_metadata("vortex.widen", &[8, 4]).with_children([primitive::node(vec![-100i8, 0, 100], None)])
            }
            // Fields 1, 3 and 4: the inner id, and the size and alignment of its buffer.
            "zstd_buffers" => with_metadata("vortex.zstd_buffers", b"\x0a\x10vortex.primitive\x1a\x01\x03\x22\x01\x01")
                .with_buffer(Bytes::from_vec(ZSTD_FRAME.to_vec())),
            _ => return BtrBlocks::new(Default::default()).column(name, dtype, shared_dictionary),
        })))
    }
}

struct Fixed(Node);

impl ColumnCompressor for Fixed {
    fn compress(&mut self, _chunks: &[ArrayRef]) -> Result<Vec<Compressed>> {
        Ok(vec![self.0.clone().into()])
    }
}
