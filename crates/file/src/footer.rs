//! Opening a file: everything that follows its data segments.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use arrow_schema::SchemaRef;
use vortical_buffer::{Buffer, Source};
use vortical_dtype::DType;
use vortical_error::{Result, corrupt, ensure, invalid, unsupported};
use vortical_flatbuffers::footer as fb;
use vortical_layout::Layout;

use crate::checksum::{self, SUM_BYTES};
use crate::metadata::{self, MAX_KEYS, SCHEMA_KEY, USER_KEY};
use crate::{ColumnStatistics, END_BYTES, MAGIC, Metadata, VERSION, foreign, statistics};

/// The most that may follow the data segments: types, layout, statistics, segment map and user metadata.
pub(crate) const MAX_FOOTER_BYTES: u64 = 256 << 20;

/// The description of a file. Layouts and statistics are parsed when they are first used.
pub struct Footer {
    tail: Tail,
    layout: Layout,
    schema: SchemaRef,
    metadata: Metadata,
    statistics: Option<Buffer>,
    statistics_positions: OnceLock<Result<Vec<usize>>>,
    segments: Vec<fb::Segment>,
    pub(crate) array_ids: Vec<String>,
    /// The sum of each segment's tail.
    pub(crate) sums: Option<Buffer>,
}

/// The bytes from some offset to the end of the file.
struct Tail {
    start: u64,
    bytes: Buffer,
}

impl Tail {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    /// Reads what is missing from `start` on.
    async fn reach(&mut self, source: &dyn Source, start: u64) -> Result<()> {
        if start < self.start {
            let front = source.read(start..self.start).await?;
            let bytes = if self.bytes.is_empty() { front } else { [&front[..], &self.bytes[..]].concat().into() };
            ensure!(bytes.len() as u64 == self.end() - start, "the file's size changed while it was read");
            *self = Self { start, bytes };
        }
        Ok(())
    }

    /// A range that has been reached.
    fn slice(&self, range: &Range<u64>) -> Buffer {
        self.bytes.slice_with_length((range.start - self.start) as usize, (range.end - range.start) as usize)
    }
}

/// Where the parts of the footer are. All end before the postscript.
struct Postscript {
    start: u64,
    dtype: Range<u64>,
    layout: Range<u64>,
    statistics: Option<Range<u64>>,
    footer: Range<u64>,
    seal: Option<Range<u64>>,
    schema: Option<Range<u64>>,
    user: Option<Range<u64>>,
    /// The metadata of other writers, which may be anywhere.
    others: Vec<(String, Range<u64>)>,
}

impl Postscript {
    async fn read(source: &dyn Source, tail: &mut Tail) -> Result<Self> {
        let Some(&[v0, v1, l0, l1, ..]) = tail.bytes.last_chunk::<END_BYTES>().filter(|end| end.ends_with(MAGIC))
        else {
            return Err(foreign::diagnose(&source.read(0..source.size().min(foreign::HEAD_BYTES)).await?));
        };
        let (version, length) = (u16::from_le_bytes([v0, v1]), u16::from_le_bytes([l0, l1]));
        if version != VERSION {
            return Err(unsupported!("the file has format version {version}, and only {VERSION} is known"));
        }
        let end = tail.end() - END_BYTES as u64;
        let start = end.checked_sub(length.into()).ok_or_else(|| corrupt!("the postscript is longer than the file"))?;
        tail.reach(source, start).await?;
        Self::parse(&tail.slice(&(start..end)), start)
    }

    fn parse(bytes: &[u8], start: u64) -> Result<Self> {
        let table = vortical_flatbuffers::root::<fb::Postscript>(bytes, "postscript")?;
        let range = |extent: fb::Extent| {
            let range = extent.offset()..extent.offset().saturating_add(extent.length().into());
            ensure!(range.end <= start, "the postscript points past the end of the file; is its start missing?");
            Ok(range)
        };
        let entries = table.metadata().unwrap_or_default();
        ensure!(entries.len() <= MAX_KEYS, "the file has {} metadata keys", entries.len());
        let mut postscript = Self {
            start,
            dtype: range(table.dtype().ok_or_else(|| unsupported!("the file does not state its schema"))?)?,
            layout: range(table.layout())?,
            statistics: table.statistics().map(range).transpose()?,
            footer: range(table.footer())?,
            seal: None,
            schema: None,
            user: None,
            others: Vec::new(),
        };
        for entry in entries {
            let value = range(entry.value())?;
            match entry.key() {
                checksum::KEY => postscript.seal = Some(value),
                SCHEMA_KEY => postscript.schema = Some(value),
                USER_KEY => postscript.user = Some(value),
                key => postscript.others.push((key.into(), value)),
            }
        }
        Ok(postscript)
    }

    /// Where the first part that must be read begins.
    fn first_offset(&self) -> u64 {
        let optional = [&self.statistics, &self.seal, &self.schema, &self.user].into_iter().flatten();
        [&self.dtype, &self.layout, &self.footer]
            .into_iter()
            .chain(optional)
            .fold(self.start, |min, part| min.min(part.start))
    }

    /// Verifies the footer if the file has checksums, and returns those of the segments.
    fn verify(&self, tail: &Tail) -> Result<Option<Buffer>> {
        let first = self.first_offset();
        let Some(seal) = &self.seal else {
            ensure!(!checksum::has_mark(&tail.slice(&(tail.start..self.start))), "the key of the checksums is damaged");
            return Ok(None);
        };
        let seal = (seal.start - first) as usize..(seal.end - first) as usize;
        checksum::verify_seal(&tail.slice(&(first..tail.end())), seal).map(Some)
    }
}

impl Footer {
    /// Reads the last `initial_read` bytes of a file, and more only if the footer is longer than that.
    pub async fn read(source: &dyn Source, initial_read: usize) -> Result<Self> {
        let size = source.size();
        let mut tail = Tail { start: size, bytes: Buffer::default() };
        tail.reach(source, size.saturating_sub(initial_read.max(END_BYTES) as u64)).await?;
        let postscript = Postscript::read(source, &mut tail).await?;

        let first = postscript.first_offset();
        let bytes = size - first + postscript.others.iter().map(|(_, value)| value.end - value.start).sum::<u64>();
        if bytes > MAX_FOOTER_BYTES {
            return Err(unsupported!("the footer takes {bytes} bytes, over the limit of {MAX_FOOTER_BYTES}"));
        }
        tail.reach(source, first).await?;
        let sums = postscript.verify(&tail)?;

        let part = |range: &Option<Range<u64>>| range.as_ref().map(|range| tail.slice(range));
        let mut metadata = metadata::decode(part(&postscript.user).as_deref().unwrap_or_default())?;
        for (key, range) in postscript.others {
            let value = if range.start >= tail.start { tail.slice(&range) } else { source.read(range).await? };
            metadata.insert(key, value.to_vec());
        }

        let dtype = DType::from_flatbuffer(&tail.slice(&postscript.dtype))?;
        let schema = Arc::new(dtype.to_schema(part(&postscript.schema).as_deref().unwrap_or_default())?);
        let table = tail.slice(&postscript.footer);
        let table = vortical_flatbuffers::root::<fb::Footer>(&table, "footer")?;
        let layout_ids = table.layout_ids().into_iter().flatten().map(|id| id.id());
        let layout = Layout::parse(tail.slice(&postscript.layout), layout_ids, dtype)?;
        let array_ids = table.array_ids().into_iter().flatten().map(|id| id.id().into()).collect();
        let segments: Vec<_> = table.segments().iter().copied().collect();
        let sums_fit = sums.as_ref().is_none_or(|sums| sums.len() == segments.len() * SUM_BYTES);
        ensure!(sums_fit, "the checksums are not those of {} segments", segments.len());
        let statistics = part(&postscript.statistics);
        let statistics_positions = OnceLock::new();
        Ok(Self { tail, layout, schema, metadata, statistics, statistics_positions, segments, array_ids, sums })
    }

    /// The type of the rows.
    pub fn dtype(&self) -> &DType {
        self.layout.dtype()
    }

    /// The root of the layout tree.
    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// The Arrow schema as it was written if we wrote the file, else the default mapping of [`dtype`](Self::dtype).
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The key-value pairs that the writer's user stored.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Whether the file has checksums. If so, all that this footer returns has been verified.
    pub fn has_checksums(&self) -> bool {
        self.sums.is_some()
    }

    /// The bytes that were read to open the file, and their offset. They run to its end and may hold segments.
    pub fn tail(&self) -> (u64, &Buffer) {
        (self.tail.start, &self.tail.bytes)
    }

    /// The number of segments. Their ids count from zero.
    pub fn segment_count(&self) -> usize {
        self.segments.len()
    }

    /// Where a segment is in the file.
    pub fn segment_range(&self, id: u32) -> Result<Range<u64>> {
        let segment = self.segments.get(id as usize).ok_or_else(|| corrupt!("the footer has no segment {id}"))?;
        let range = segment.offset()..segment.offset().saturating_add(segment.length().into());
        ensure!(range.end <= self.tail.end(), "segment {id} is past the end of the file");
        Ok(range)
    }

    /// What is known about a column of [`schema`](Self::schema).
    pub fn statistics(&self, column: usize) -> Result<ColumnStatistics> {
        let field = self.schema.fields().get(column).ok_or_else(|| invalid!("there is no column {column}"))?;
        let dtype = match self.dtype().fields() {
            // The entries of a nullable struct describe its fields, and not the one column that it reads as.
            Some(_) if self.dtype().nullable => return Ok(ColumnStatistics::default()),
            Some(fields) => &fields[column].dtype,
            None => self.dtype(),
        };
        let Some(bytes) = &self.statistics else { return Ok(ColumnStatistics::default()) };
        let positions = self.statistics_positions.get_or_init(|| statistics::positions(bytes));
        let positions = positions.as_ref().map_err(Clone::clone)?;
        if positions.len() != self.schema.fields().len() {
            return Ok(ColumnStatistics::default());
        }
        statistics::parse(bytes, positions[column], dtype).map_err(|error| error.in_column(field.name()))
    }
}
