//! The layout tree of a file, parsed and validated one node at a time.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use arrow_buffer::Buffer;
use prost::Message;
use vortical_dtype::{DType, Kind, PType};
use vortical_error::{Result, corrupt, ensure, unsupported};
use vortical_flatbuffers::{MAX_DEPTH, footer as fb};

use crate::{CHUNKED, DICT, FLAT, INDEXED, LIST, STATS, STRUCT, ZONED, ZoneColumns, ZoneMap};

/// A node of the layout tree. Clones are cheap and share what has been parsed.
#[derive(Clone)]
pub struct Layout(Arc<Node>);

/// How a [`Layout`] stores its rows. The children have the types and row counts that the format demands.
#[derive(Debug)]
pub enum LayoutKind {
    /// One array in one segment.
    Flat {
        /// The segment's id.
        segment: u32,
    },
    /// Runs of rows, any of which may be empty.
    Chunked {
        /// The first row of each chunk, then the row count.
        starts: Vec<u64>,
        /// The chunks.
        chunks: Vec<Layout>,
    },
    /// The fields of a struct.
    Struct {
        /// True for each row that is not null.
        validity: Option<Layout>,
        /// One child per field.
        fields: Vec<Layout>,
    },
    /// Row `i` is `values[codes[i]]`, and null if either is.
    Dict {
        /// The dictionary.
        values: Layout,
        /// Integers.
        codes: Layout,
    },
    /// Data with statistics beside it.
    Zoned {
        /// The rows.
        data: Layout,
        /// The statistics, if we know how to use them.
        zones: Option<ZoneMap>,
    },
    /// Row `i` is `elements[offsets[i]..offsets[i + 1]]`.
    List {
        /// The elements of all rows.
        elements: Layout,
        /// Integers, one more than there are rows.
        offsets: Layout,
        /// True for each row that is not null.
        validity: Option<Layout>,
    },
}

struct Node {
    tree: Arc<Tree>,
    position: usize,
    depth: usize,
    rows: u64,
    dtype: DType,
    kind: OnceLock<Result<LayoutKind>>,
}

struct Tree {
    bytes: Buffer,
    ids: Vec<String>,
    /// Nodes may share children, so a few bytes could unfold into billions. A true tree has at most one node
    /// for every four bytes.
    nodes_left: AtomicUsize,
}

impl Tree {
    fn table(&self, position: usize) -> Result<fb::Layout<'_>> {
        vortical_flatbuffers::table_at::<fb::Layout>(&self.bytes, position, "layout")
    }
}

#[derive(Message)]
pub(crate) struct IntegerChild {
    #[prost(int32, tag = 1)]
    pub(crate) ptype: i32,
    #[prost(bool, optional, tag = 2)]
    pub(crate) nullable: Option<bool>,
}

impl IntegerChild {
    fn dtype(metadata: &[u8], nullable_by_default: bool) -> Result<DType> {
        let child = Self::decode(metadata).map_err(|error| corrupt!("a layout's metadata is damaged: {error}"))?;
        let ptype = PType::from_wire(child.ptype)?;
        ensure!(ptype.is_integer(), "a layout has positions of type {ptype}");
        Ok(DType::new(Kind::Primitive(ptype), child.nullable.unwrap_or(nullable_by_default)))
    }
}

impl Layout {
    /// The root of a `Layout` FlatBuffer, given the footer's layout ids and the file's type.
    pub fn parse(bytes: Buffer, ids: impl IntoIterator<Item = impl Into<String>>, dtype: DType) -> Result<Self> {
        let position = vortical_flatbuffers::root::<fb::Deferred>(&bytes, "layout")?.position();
        let nodes_left = AtomicUsize::new(bytes.len() / 4);
        let tree = Arc::new(Tree { bytes, ids: ids.into_iter().map(Into::into).collect(), nodes_left });
        let rows = tree.table(position)?.row_count();
        ensure!(i64::try_from(rows).is_ok(), "the file claims {rows} rows");
        Ok(Self(Arc::new(Node { tree, position, depth: 1, rows, dtype, kind: OnceLock::new() })))
    }

    /// The number of rows.
    pub fn rows(&self) -> u64 {
        self.0.rows
    }

    /// The type of the rows.
    pub fn dtype(&self) -> &DType {
        &self.0.dtype
    }

    /// The id in the file, such as `vortex.flat`.
    pub fn id(&self) -> Result<&str> {
        self.id_of(self.0.tree.table(self.0.position)?)
    }

    /// The node's form and its children.
    pub fn kind(&self) -> Result<&LayoutKind> {
        self.0.kind.get_or_init(|| self.parse_kind()).as_ref().map_err(Clone::clone)
    }

    fn id_of(&self, table: fb::Layout) -> Result<&str> {
        let id = self.0.tree.ids.get(usize::from(table.encoding()));
        id.map(String::as_str).ok_or_else(|| corrupt!("the footer has no layout id {}", table.encoding()))
    }

    fn parse_kind(&self) -> Result<LayoutKind> {
        let Node { tree, position, depth, rows, dtype, .. } = &*self.0;
        let (table, rows) = (tree.table(*position)?, *rows);
        ensure!(table.row_count() == rows, "a layout has {} rows in place of {rows}", table.row_count());
        let (id, metadata) = (self.id_of(table)?, table.metadata().unwrap_or_default().bytes());
        let children = table.children().unwrap_or_default();
        if *depth > MAX_DEPTH {
            return Err(unsupported!("layouts are nested more than {MAX_DEPTH} deep"));
        }
        let claimed = tree.nodes_left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(children.len()));
        ensure!(claimed.is_ok(), "the layout repeats its nodes more often than its size allows");

        // A child whose row count its parent dictates is not even looked at until it is used.
        let child = |index: usize, dtype: &DType, rows: Option<u64>| -> Result<Self> {
            let position = children.get(index).position();
            let rows = rows.map_or_else(|| tree.table(position).map(|child| child.row_count()), Ok)?;
            let (tree, dtype) = (tree.clone(), dtype.clone());
            Ok(Self(Arc::new(Node { tree, position, depth: depth + 1, rows, dtype, kind: OnceLock::new() })))
        };
        let validity = |index| child(index, &DType::new(Kind::Bool, false), Some(rows));
        let has_validity = |others: usize| dtype.nullable && children.len() == others + 1;

        Ok(match (id, &dtype.kind, children.len()) {
            (FLAT, _, 0) => {
                let segments = table.segments().unwrap_or_default();
                ensure!(segments.len() == 1, "a flat layout has {} segments", segments.len());
                LayoutKind::Flat { segment: segments.get(0) }
            }
            (CHUNKED, _, count) => {
                let chunks = (0..count).map(|index| child(index, dtype, None)).collect::<Result<Vec<_>>>()?;
                let mut starts = vec![0u64; count + 1];
                (0..count).for_each(|index| starts[index + 1] = starts[index].saturating_add(chunks[index].rows()));
                ensure!(starts[count] == rows, "chunks of {} rows make up a layout of {rows}", starts[count]);
                LayoutKind::Chunked { starts, chunks }
            }
            // Before 0.55, a nullable struct had no validity child.
            (STRUCT, Kind::Struct(fields), count) if count == fields.len() || has_validity(fields.len()) => {
                let first = count - fields.len();
                let fields = fields.iter().zip(first..).map(|(field, index)| child(index, &field.dtype, Some(rows)));
                let validity = (first == 1).then(|| validity(0)).transpose()?;
                LayoutKind::Struct { validity, fields: fields.collect::<Result<_>>()? }
            }
            (DICT, _, 2) => {
                let codes = IntegerChild::dtype(metadata, dtype.nullable)?;
                ensure!(dtype.nullable || !codes.nullable, "a dictionary of {dtype} has nullable codes");
                LayoutKind::Dict { values: child(0, dtype, None)?, codes: child(1, &codes, Some(rows))? }
            }
            (STATS | ZONED, _, 2) => {
                let zones = ZoneColumns::parse(id, metadata, dtype)?.map(|(zone_rows, columns)| {
                    let table = child(1, &columns.table_type(), (id == ZONED).then(|| rows.div_ceil(zone_rows)));
                    table.map(|table| ZoneMap { zone_rows, table, columns })
                });
                // Release 0.36 can write a zone too many. The data is sound, so only the statistics are dropped.
                let zones = zones.transpose()?.filter(|zones| zones.table.rows() == rows.div_ceil(zones.zone_rows));
                LayoutKind::Zoned { data: child(0, dtype, Some(rows))?, zones }
            }
            (INDEXED, _, 1..) => LayoutKind::Zoned { data: child(0, dtype, Some(rows))?, zones: None },
            (LIST, Kind::List(element), count) if count == 2 || has_validity(2) => LayoutKind::List {
                elements: child(0, element, None)?,
                offsets: child(
                    1,
                    &IntegerChild::dtype(metadata, false)?.with_nullable(false),
                    Some(rows.saturating_add(1)),
                )?,
                validity: (count == 3).then(|| validity(2)).transpose()?,
            },
            (FLAT | STRUCT | DICT | STATS | ZONED | INDEXED | LIST, _, count) => {
                return Err(corrupt!("a {id} layout of type {dtype} has {count} children"));
            }
            _ => return Err(unsupported!("unknown layout {id:?}")),
        })
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rows of {}", self.rows(), self.dtype())
    }
}

#[cfg(test)]
mod tests {
    use flatbuffers::FlatBufferBuilder;

    use super::*;
    use crate::Draft;

    fn count_nodes(layout: &Layout) -> Result<u64> {
        let LayoutKind::Chunked { chunks, .. } = layout.kind()? else { return Ok(1) };
        chunks.iter().try_fold(1, |count, chunk| Ok(count + count_nodes(chunk)?))
    }

    /// Empty chunked layouts, each of which has the one below as all of its children.
    fn tower(levels: usize, children: usize) -> Layout {
        let mut builder = FlatBufferBuilder::new();
        let mut top = fb::Layout::create(&mut builder, &Default::default());
        for _ in 1..levels {
            let children = Some(builder.create_vector(&vec![fb::Deferred::to(top); children]));
            top = fb::Layout::create(&mut builder, &fb::LayoutArgs { children, ..Default::default() });
        }
        builder.finish_minimal(top);
        Layout::parse(builder.finished_data().into(), [CHUNKED], PType::U8.into()).unwrap()
    }

    #[test]
    fn trees_that_unfold_or_go_too_deep_are_refused() {
        assert_eq!(count_nodes(&tower(MAX_DEPTH, 1)).unwrap(), MAX_DEPTH as u64);
        assert!(count_nodes(&tower(MAX_DEPTH + 1, 1)).unwrap_err().message().contains("deep"));
        assert!(count_nodes(&tower(40, 10)).unwrap_err().message().contains("repeats its nodes"));
    }

    #[test]
    fn a_bad_column_spoils_no_other() {
        let (bytes, ids) = Draft::structure(5, vec![Draft::flat(0, 4), Draft::flat(1, 5)]).to_flatbuffer();
        let dtype = DType::new_struct([("short", PType::U8.into()), ("fine", PType::U8.into())], false);
        let root = Layout::parse(bytes.into(), ids, dtype).unwrap();
        let Ok(LayoutKind::Struct { fields, .. }) = root.kind() else { panic!("not a struct") };
        assert_eq!(fields[0].kind().unwrap_err().message(), "a layout has 4 rows in place of 5");
        assert!(matches!(fields[1].kind(), Ok(LayoutKind::Flat { segment: 1 })));
    }
}
