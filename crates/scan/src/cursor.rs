//! Reading any layout from start to end, for tools that look inside a file.

use std::sync::{Arc, Mutex};

use arrow_array::ArrayRef;
use vortical_array::Rows;
use vortical_buffer::with_budget;
use vortical_error::Result;
use vortical_layout::Layout;

use crate::cache::lock;
use crate::fetch::Io;
use crate::session::{Demand, Session, Target, in_rows};
use crate::split::Stretch;

/// About how much is decoded at a time.
const BATCH_BYTES: usize = 2 << 20;
use crate::{Cache, Query, Reader};

/// Decodes the rows of one layout in order. It reads each chunk whole and anew, whatever the file has cached.
pub struct Cursor<'a> {
    session: Session,
    /// Its rows are those not yet returned.
    target: Target<'a>,
}

impl Reader {
    /// A cursor over one of this file's layouts, or over the struct field at `path` in it. Errors will name `column`.
    pub fn cursor<'a>(&self, layout: &'a Layout, path: &'a [usize], column: &'a str) -> Cursor<'a> {
        let reader = Self { file: self.file.clone(), cache: Arc::new(Cache::new(0)) };
        Cursor {
            session: Session { reader, io: Io::new(usize::MAX), held: Some(Mutex::default()) },
            target: Target { layout, path, rows: Rows::Range(0, layout.rows() as usize), name: column },
        }
    }
}

impl Cursor<'_> {
    /// The next rows, from one to `most`, in their default Arrow type. `None` at the end, or if `most` is zero.
    pub async fn next(&mut self, most: u64) -> Result<Option<ArrayRef>> {
        if most == 0 || self.target.rows.is_empty() {
            return Ok(None);
        }
        let batch = self.read(most).await.map_err(|error| error.in_column(self.target.name));
        self.session.checked(batch).map(Some)
    }

    async fn read(&mut self, most: u64) -> Result<ArrayRef> {
        let (Target { layout, path, .. }, left) = (self.target, self.target.rows.span());
        let mut stretch = Stretch { rows: left.clone(), row_bytes: 1 };
        stretch.narrow(self.session.reader.footer(), layout, path, 0, left.start)?;
        let count = (stretch.rows.len().min(BATCH_BYTES.div_ceil(stretch.row_bytes)) as u64).min(most) as usize;
        let rows;
        (rows, self.target.rows) = self.target.rows.split_at_row(left.start + count);

        self.session.held.iter().for_each(|held| lock(held).retain(|(extent, _)| extent.end > left.start));
        let array = self.session.arrays(&[Target { rows, ..self.target }], Demand::Whole).await?.remove(0);
        with_budget(Query::default().batch_limit, || array.read(rows, &array.dtype().to_arrow()))
            .map_err(|error| in_rows(error, &rows.span()))
    }
}
