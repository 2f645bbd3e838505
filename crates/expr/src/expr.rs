//! The filter as its author wrote it, before it meets a schema.

use std::cmp::Ordering;
use std::ops::Not;

use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use vortical_error::Result;

use crate::{Literal, RowTest};

/// A condition on rows, under SQL's three-valued logic. Start from [`col`] or [`Expr::parse`].
#[derive(Clone, Debug, PartialEq)]
pub struct Expr(pub(crate) Node);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    And(Vec<Node>),
    Or(Vec<Node>),
    Not(Box<Node>),
    /// Turns unknown into false.
    IsTrue(Box<Node>),
    SignedNans(Box<Node>),
    Compare(Operand, Operator, Operand),
    In(Operand, Vec<Operand>),
    IsNull(Operand),
    Like {
        column: Column,
        pattern: String,
        escape: Option<char>,
    },
    Computed(Vec<Column>, RowTest),
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `=`
    Eq,
    /// `<>`
    NotEq,
    /// `<`
    Lt,
    /// `<=`
    LtEq,
    /// `>`
    Gt,
    /// `>=`
    GtEq,
}

impl Operator {
    /// The operator that gives the same answer with the operands swapped.
    pub fn swapped(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::LtEq => Self::GtEq,
            Self::Gt => Self::Lt,
            Self::GtEq => Self::LtEq,
            symmetric => symmetric,
        }
    }

    pub(crate) fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Lt => Self::GtEq,
            Self::LtEq => Self::Gt,
            Self::Gt => Self::LtEq,
            Self::GtEq => Self::Lt,
        }
    }

    pub(crate) fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Eq => order.is_eq(),
            Self::NotEq => order.is_ne(),
            Self::Lt => order.is_lt(),
            Self::LtEq => order.is_le(),
            Self::Gt => order.is_gt(),
            Self::GtEq => order.is_ge(),
        }
    }
}

/// One side of a comparison.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand {
    /// A column's value in each row.
    Column(Column),
    /// The same value in every row.
    Literal(Literal),
}

impl From<Column> for Operand {
    fn from(column: Column) -> Self {
        Self::Column(column)
    }
}

impl<T: Into<Literal>> From<T> for Operand {
    fn from(value: T) -> Self {
        Self::Literal(value.into())
    }
}

/// A column or a field of a struct column, by name.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub(crate) names: Vec<String>,
    pub(crate) spelling: Spelling,
}

/// How freely a name may be read when no column has exactly that name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Spelling {
    Exact,
    /// SQL ignores case.
    AnyCase,
    /// In a shell, an unquoted word may also be text.
    AnyCaseOrText,
}

/// Names a column. Unless a column has the whole name, dots lead into structs: `col("address.city")`.
pub fn col(name: impl Into<String>) -> Column {
    Column { names: vec![name.into()], spelling: Spelling::Exact }
}

macro_rules! comparisons {
    ($($method:ident $operator:ident $sign:literal),*) => {$(
        #[doc = concat!("`self ", $sign, " other`")]
        pub fn $method(self, other: impl Into<Operand>) -> Expr {
            self.compare(Operator::$operator, other)
        }
    )*};
}

impl Column {
    /// A field of this struct column.
    pub fn field(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Compares with a literal or another column.
    pub fn compare(self, operator: Operator, other: impl Into<Operand>) -> Expr {
        Expr(Node::Compare(self.into(), operator, other.into()))
    }

    comparisons!(eq Eq "=", not_eq NotEq "<>", lt Lt "<", lt_eq LtEq "<=", gt Gt ">", gt_eq GtEq ">=");

    /// `self BETWEEN low AND high`, which includes both ends.
    pub fn between(self, low: impl Into<Operand>, high: impl Into<Operand>) -> Expr {
        self.clone().gt_eq(low).and(self.lt_eq(high))
    }

    /// `self IN (values)`
    pub fn is_in(self, values: impl IntoIterator<Item: Into<Operand>>) -> Expr {
        Expr(Node::In(self.into(), values.into_iter().map(Into::into).collect()))
    }

    /// `self IS NULL`
    pub fn is_null(self) -> Expr {
        Expr(Node::IsNull(self.into()))
    }

    /// `self IS NOT NULL`
    pub fn is_not_null(self) -> Expr {
        !self.is_null()
    }

    /// `self LIKE pattern`, where `%` stands for any text and `_` for one character.
    pub fn like(self, pattern: impl Into<String>) -> Expr {
        Expr(Node::Like { column: self, pattern: pattern.into(), escape: None })
    }

    /// `self LIKE pattern ESCAPE escape`
    pub fn like_escaped(self, pattern: impl Into<String>, escape: char) -> Expr {
        Expr(Node::Like { column: self, pattern: pattern.into(), escape: Some(escape) })
    }
}

impl Expr {
    /// The rows that a function of one or more columns selects, for conditions that only the caller can evaluate,
    /// such as a lookup in a join's hash table. It is given any number of rows at a time, in any Arrow form of each
    /// column's type, and answers with a bit for each.
    pub fn computed(
        columns: impl IntoIterator<Item = Column>,
        function: impl Fn(&[ArrayRef]) -> Result<BooleanBuffer> + Send + Sync + 'static,
    ) -> Self {
        Self(Node::Computed(columns.into_iter().collect(), RowTest::new(function)))
    }

    /// Both hold.
    pub fn and(self, other: impl Into<Self>) -> Self {
        let mut terms = if let Node::And(terms) = self.0 { terms } else { vec![self.0] };
        terms.push(other.into().0);
        Self(Node::And(terms))
    }

    /// Either holds.
    pub fn or(self, other: impl Into<Self>) -> Self {
        let mut terms = if let Node::Or(terms) = self.0 { terms } else { vec![self.0] };
        terms.push(other.into().0);
        Self(Node::Or(terms))
    }

    /// `self IS TRUE`, which is false where `self` is unknown.
    pub fn is_true(self) -> Self {
        Self(Node::IsTrue(Box::new(self.0)))
    }

    /// Orders NaNs by their bits throughout this filter, as DataFusion does: one with the sign bit set is below
    /// every number. The two zeros stay equal.
    pub fn with_signed_nans(self) -> Self {
        Self(Node::SignedNans(Box::new(self.0)))
    }
}

impl Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        Self(if let Node::Not(inner) = self.0 { *inner } else { Node::Not(Box::new(self.0)) })
    }
}

/// A boolean column is a condition by itself.
impl From<Column> for Expr {
    fn from(column: Column) -> Self {
        column.not_eq(false)
    }
}

/// Selects every row, or none.
impl From<bool> for Expr {
    fn from(value: bool) -> Self {
        Self(if value { Node::And(Vec::new()) } else { Node::Or(Vec::new()) })
    }
}
