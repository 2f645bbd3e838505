//! Whether timestamps are split into days, seconds and the rest.

use arrow_array::Array;
use arrow_schema::TimeUnit;
use vortical_array::Node;
use vortical_dtype::PType;

use crate::cascade::Plan;
use crate::context::{Context, Scheme};
use crate::number::Numbers;
use crate::word::values_of;
use crate::{integer, price};

/// Returns the parts if they beat `whole`, which holds the same timestamps as integers.
pub(crate) fn split_if_smaller(whole: Node, array: &dyn Array, unit: TimeUnit, plan: &mut Plan, cx: Context) -> Node {
    let (rows, bar) = (array.len(), price::of(&whole));
    // Three children take longer to read than one.
    let toll = rows / 8;
    if !cx.allows(Scheme::DateTimeParts) || plan.lost.contains(Scheme::DateTimeParts) || bar < toll + 6 * price::NODE {
        return whole;
    }
    let ticks = values_of::<u64>(array);
    let ticks = Numbers::new(&ticks, PType::I64, array.nulls()).filled();
    let Some(parts) = vortical_datetime_parts::split(bytemuck::cast_slice(&ticks), unit) else { return whole };
    // The oldest readers take the seconds as unsigned, so they fail on times before 1970.
    if cx.edition.first_reader() < 54 && parts.seconds.iter().chain(&parts.subseconds).any(|&part| part < 0) {
        return whole;
    }
    let child = |part: &[i32], nulls| {
        integer::narrowed(Numbers::<u32>::new(bytemuck::cast_slice(part), PType::I32, nulls), cx.child())
    };
    let children = [child(&parts.days, array.nulls()), child(&parts.seconds, None), child(&parts.subseconds, None)];
    let split = vortical_datetime_parts::node(children.map(|child| (child.ptype, child.node)));
    if price::of(&split) + toll < bar {
        return split;
    }
    plan.lost.insert(Scheme::DateTimeParts);
    whole
}
