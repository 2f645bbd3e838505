//! The top of a cascade: an Arrow array goes to the chooser for its type.

use arrow_array::cast::AsArray;
use arrow_array::{Array, make_array};
use arrow_schema::DataType;
use vortical_array::{Node, match_word, plain};
use vortical_dtype::{DType, Kind, PType, Scalar};
use vortical_error::{Result, invalid, unsupported};

use crate::context::{Context, Scheme, Schemes};
use crate::number::{self, NumberPlan, Numbers};
use crate::text::TextPlan;
use crate::word::values_of;
use crate::{boolean, decimal, long_values, nested, text, timestamp};

/// What earlier chunks have shown about one array of a column, and about the arrays within it.
#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub numbers: NumberPlan,
    pub text: TextPlan,
    /// Schemes for whole arrays that were written out and lost.
    pub lost: Schemes,
    children: Vec<Plan>,
}

impl Plan {
    pub fn child(&mut self, index: usize) -> &mut Self {
        if self.children.len() <= index {
            self.children.resize_with(index + 1, Self::default);
        }
        &mut self.children[index]
    }

    /// Gives every scheme another chance. Trained text tables are kept.
    pub fn reopen(&mut self) {
        (self.numbers, self.lost) = Default::default();
        self.text.begin_group();
        self.children.iter_mut().for_each(Self::reopen);
    }
}

/// Compresses an array of any Arrow type that holds values of `dtype`.
pub(crate) fn compress(array: &dyn Array, dtype: &DType, plan: &mut Plan, cx: Context) -> Result<Node> {
    if u32::try_from(array.len()).is_err() {
        return Err(unsupported!("an array of {} values in one chunk", array.len()));
    }
    match array.data_type() {
        DataType::Dictionary(..) => return nested::dictionary(array.as_any_dictionary(), dtype, plan, cx),
        DataType::RunEndEncoded(_, values) => {
            return compress(&arrow_cast::cast(array, values.data_type())?, dtype, plan, cx);
        }
        _ => {}
    }
    if !dtype.nullable && array.null_count() > 0 {
        // Arrow allows such nulls beneath a null parent.
        return compress(&make_array(array.to_data().into_builder().nulls(None).build()?), dtype, plan, cx);
    }
    let all_null = !array.is_empty() && array.null_count() == array.len() && cx.allows(Scheme::Constant);
    let (data_type, width) = (array.data_type(), array.data_type().primitive_width());
    match &dtype.kind {
        Kind::Null => Ok(plain::constant::node(&Scalar::Null, dtype)),
        Kind::Bool | Kind::Decimal { .. } | Kind::Utf8 | Kind::Binary if all_null => {
            Ok(plain::constant::node(&Scalar::Null, dtype))
        }
        Kind::Bool if *data_type == DataType::Boolean => {
            Ok(boolean::compress(array.as_boolean().values(), array.nulls(), cx))
        }
        Kind::Primitive(ptype) if width == Some(ptype.width()) => {
            let cx = if ptype.is_unsigned() && !cx.allows(Scheme::For) { cx.without(&[Scheme::Sequence]) } else { cx };
            let mut node = match_word!(ptype.width(), T => {
                number::compress_chunk(Numbers::new(&values_of::<T>(array), *ptype, array.nulls()), &mut plan.numbers, cx)
            });
            if ptype.is_unsigned() {
                hide_sequences(&mut node, *ptype);
            }
            Ok(node)
        }
        Kind::Decimal { .. } if data_type.is_decimal() => decimal::compress(array, dtype, plan, cx),
        Kind::Utf8 | Kind::Binary if data_type.is_string() || data_type.is_binary() => {
            long_values::compress(array, dtype, plan, cx, |array, plan, cx| text::compress(array, &mut plan.text, cx))
        }
        Kind::Extension(extension) => {
            let whole = plain::extension::node(compress(array, &extension.storage, plan, cx)?);
            Ok(match extension.temporal_type() {
                Some(DataType::Timestamp(unit, _)) => timestamp::split_if_smaller(whole, array, unit, plan, cx),
                _ => whole,
            })
        }
        _ => nested::compress(array, dtype, plan, cx)?.ok_or_else(|| invalid!("cannot store {data_type} as {dtype}")),
    }
}

/// DuckDB fails on a sequence of unsigned values that it is handed as it is, but reads one in a frame of reference.
fn hide_sequences(node: &mut Node, ptype: PType) {
    if node.id == Scheme::Sequence.id() {
        *node = vortical_fastlanes::frame::node(&Scalar::UInt(0), ptype, node.clone());
    } else if [Scheme::Chunked, Scheme::RunEnd, Scheme::Dict].iter().any(|scheme| node.id == scheme.id()) {
        // The first child of these holds positions, and the rest values.
        node.children.iter_mut().skip(1).for_each(|child| hide_sequences(child, ptype));
    }
}
