//! What to say about a file that does not end as a Vortex file does.

use vortical_error::{Error, corrupt};

use crate::MAGIC;

/// How much of a file's start [`diagnose`] wants.
pub(crate) const HEAD_BYTES: u64 = 1024;

pub(crate) fn diagnose(head: &[u8]) -> Error {
    let is_text = head.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    let format = match head {
        [] => return corrupt!("the file is empty"),
        _ if head.starts_with(MAGIC) || MAGIC.starts_with(head) => {
            return corrupt!("the Vortex file is truncated: its footer is missing, as after an unfinished copy");
        }
        [b'P', b'A', b'R', b'1' | b'E', ..] => "a Parquet file",
        [b'A', b'R', b'R', b'O', b'W', b'1', ..] => "an Arrow IPC file",
        [0xff, 0xff, 0xff, 0xff, ..] => "an Arrow IPC stream",
        [0x1f, 0x8b, ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] | [b'P', b'K', 3, 4, ..] => {
            return corrupt!("this is a compressed archive, not a Vortex file; unpack it first");
        }
        _ if is_text => "text, such as CSV",
        _ => return corrupt!("this is not a Vortex file"),
    };
    corrupt!("this is {format}, not a Vortex file; convert it with `vortical import`")
}
