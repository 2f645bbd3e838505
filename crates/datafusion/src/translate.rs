//! DataFusion's filters as Vortical's, with DataFusion's meaning.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::functions::core::getfield::GetFieldFunc;
use datafusion::logical_expr::Operator as DfOperator;
use datafusion::physical_expr::expressions::{
    BinaryExpr, CaseExpr, CastExpr, Column, InListExpr, IsNotNullExpr, IsNullExpr, LikeExpr, Literal, NotExpr,
};
use datafusion::physical_expr::{PhysicalExpr, ScalarFunctionExpr};
use datafusion::scalar::ScalarValue;
use vortical::expr::{self, Expr, Operand, Operator, col};

type Physical = Arc<dyn PhysicalExpr>;

/// The filter that selects exactly the same rows, if there is one.
pub(crate) fn exact(filter: &Physical, schema: &Schema) -> Option<Expr> {
    let filter = condition(filter, schema)?.with_signed_nans();
    filter.bind(schema).is_ok().then_some(filter)
}

/// A filter that selects at least the same rows, or `None` if nothing can be ruled out.
pub(crate) fn implied(filter: &Physical, schema: &Schema) -> Option<Expr> {
    if let Some(binary) = filter.downcast_ref::<BinaryExpr>()
        && let joint @ (DfOperator::And | DfOperator::Or) = binary.op()
    {
        return match (implied(binary.left(), schema), joint, implied(binary.right(), schema)) {
            (Some(left), DfOperator::And, Some(right)) => Some(left.and(right)),
            (left, DfOperator::And, right) => left.or(right),
            (left, _, right) => Some(left?.or(right?)),
        };
    }
    // A partitioned join has one branch for each partition.
    if let Some(case) = filter.downcast_ref::<CaseExpr>() {
        let mut branches = case.when_then_expr().iter().map(|(_, then)| then).chain(case.else_expr());
        return branches.try_fold(Expr::from(false), |any, branch| Some(any.or(implied(branch, schema)?)));
    }
    exact(filter, schema)
}

fn condition(filter: &Physical, schema: &Schema) -> Option<Expr> {
    let negate = |negated: bool, filter: Expr| if negated { !filter } else { filter };
    if let Some(binary) = filter.downcast_ref::<BinaryExpr>() {
        let (left, right) = (binary.left(), binary.right());
        let operator = match binary.op() {
            DfOperator::And => return Some(condition(left, schema)?.and(condition(right, schema)?)),
            DfOperator::Or => return Some(condition(left, schema)?.or(condition(right, schema)?)),
            DfOperator::Eq => Operator::Eq,
            DfOperator::NotEq => Operator::NotEq,
            DfOperator::Lt => Operator::Lt,
            DfOperator::LtEq => Operator::LtEq,
            DfOperator::Gt => Operator::Gt,
            DfOperator::GtEq => Operator::GtEq,
            _ => return None,
        };
        let compare = |left, operator, right| Some(column(left, schema)?.compare(operator, operand(right, schema)?));
        compare(left, operator, right).or_else(|| compare(right, operator.swapped(), left))
    } else if let Some(not) = filter.downcast_ref::<NotExpr>() {
        Some(!condition(not.arg(), schema)?)
    } else if let Some(test) = filter.downcast_ref::<IsNullExpr>() {
        Some(column(test.arg(), schema)?.is_null())
    } else if let Some(test) = filter.downcast_ref::<IsNotNullExpr>() {
        Some(column(test.arg(), schema)?.is_not_null())
    } else if let Some(list) = filter.downcast_ref::<InListExpr>() {
        // Unlike its `=`, DataFusion's IN tells the two zeros apart, and an empty list has rules of its own.
        if list.is_empty() || value_type(&list.expr().data_type(schema).ok()?).is_floating() {
            return None;
        }
        let values: Vec<_> = list.list().iter().map(literal).collect::<Option<_>>()?;
        Some(negate(list.negated(), column(list.expr(), schema)?.is_in(values)))
    } else if let Some(like) = filter.downcast_ref::<LikeExpr>() {
        let pattern = scalar(like.pattern())?.try_as_str()??;
        let translatable = !like.case_insensitive() && !pattern.ends_with('\\');
        translatable.then_some(negate(like.negated(), column(like.expr(), schema)?.like_escaped(pattern, '\\')))
    } else if let Some(ScalarValue::Boolean(Some(value))) = scalar(filter) {
        Some(Expr::from(*value))
    } else {
        column(filter, schema).map(Expr::from)
    }
}

fn operand(value: &Physical, schema: &Schema) -> Option<Operand> {
    literal(value).map(Operand::from).or_else(|| column(value, schema).map(Operand::from))
}

fn scalar(value: &Physical) -> Option<&ScalarValue> {
    value.downcast_ref::<Literal>().map(Literal::value)
}

fn literal(value: &Physical) -> Option<expr::Literal> {
    match expr::Literal::from_array(&scalar(value)?.to_array().ok()?, 0).ok()? {
        // Widening a NaN may change its bits, which DataFusion compares.
        expr::Literal::Float(value) if value.is_nan() => None,
        literal => Some(literal),
    }
}

fn column(value: &Physical, schema: &Schema) -> Option<expr::Column> {
    if let Some(cast) = value.downcast_ref::<CastExpr>() {
        let from = cast.expr().data_type(schema).ok()?;
        return keeps_values(&from, cast.cast_type()).then(|| column(cast.expr(), schema))?;
    }
    let mut names = field_names(value, schema)?.into_iter();
    let top = col(names.next()?);
    Some(names.fold(top, expr::Column::field))
}

/// The names that lead to a column, or to a field inside struct columns.
pub(crate) fn field_names<'a>(value: &'a Physical, schema: &Schema) -> Option<Vec<&'a str>> {
    if let Some(column) = value.downcast_ref::<Column>() {
        return Some(vec![column.name()]);
    }
    let call = ScalarFunctionExpr::try_downcast_func::<GetFieldFunc>(value.as_ref())?;
    let (parent, keys) = call.args().split_first()?;
    let (mut names, mut data_type) = (field_names(parent, schema)?, parent.data_type(schema).ok()?);
    for key in keys {
        // The same function also looks up the keys of maps.
        let DataType::Struct(fields) = data_type else { return None };
        let name = scalar(key)?.try_as_str()??;
        data_type = fields.find(name)?.1.data_type().clone();
        names.push(name);
    }
    Some(names)
}

/// Whether a cast never fails, rounds or reorders, so that a comparison by value can look through it.
pub(crate) fn keeps_values(from: &DataType, to: &DataType) -> bool {
    let (from, to) = (value_type(from), value_type(to));
    let wider = from.primitive_width() < to.primitive_width();
    from == to
        || same_strings(from, to)
        || (from.is_integer() && to.is_integer() && wider && (from.is_unsigned_integer() || to.is_signed_integer()))
}

/// Whether both types are forms of text, or both are forms of binary.
pub(crate) fn same_strings(left: &DataType, right: &DataType) -> bool {
    let is_binary = |form: &DataType| matches!(form, DataType::Binary | DataType::LargeBinary | DataType::BinaryView);
    let (left, right) = (value_type(left), value_type(right));
    (left.is_string() && right.is_string()) || (is_binary(left) && is_binary(right))
}

fn value_type(data_type: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = data_type { values } else { data_type }
}
