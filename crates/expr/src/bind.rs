//! From names, literals and three truth values to a [`Predicate`].

use std::cmp::Ordering;

use arrow_schema::{DataType, Field, Schema};
use vortical_array::{Like, Test};
use vortical_error::{Result, invalid};

use crate::domain::{Domain, value_type};
use crate::expr::{Node, Spelling};
use crate::parse::excerpt;
use crate::path::unknown_column;
use crate::{Column, ColumnPath, Expr, Leaf, Literal, Operand, Operator, Predicate, compare, sets};

const MAX_DEPTH: usize = 200;

impl Expr {
    /// Resolves names and literals against a schema.
    pub fn bind(&self, schema: &Schema) -> Result<Predicate> {
        Binder { schema, negated: false, or_unknown: false, signed_nans: false, depth: 0 }.bind(&self.0)
    }
}

/// Finds the rows in which a node is true, or false if `negated`, and adds those in which it is unknown if
/// `or_unknown`. Passing these two down is how `NOT` and `IS TRUE` vanish.
#[derive(Clone, Copy)]
struct Binder<'a> {
    schema: &'a Schema,
    negated: bool,
    or_unknown: bool,
    signed_nans: bool,
    depth: usize,
}

struct Found<'a> {
    path: ColumnPath,
    field: &'a Field,
    name: String,
}

impl Found<'_> {
    fn domain(&self) -> Result<Domain> {
        let data_type = self.field.data_type();
        let no_order =
            || invalid!("{data_type} values cannot be compared, only tested with IS NULL").in_column(&self.name);
        Domain::of(data_type).ok_or_else(no_order)
    }
}

impl<'a> Binder<'a> {
    fn bind(mut self, node: &Node) -> Result<Predicate> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(invalid!("the filter is nested too deeply"));
        }
        match node {
            Node::And(terms) | Node::Or(terms) => {
                let terms = terms.iter().map(|term| self.bind(term)).collect::<Result<_>>()?;
                Ok(Predicate::join(matches!(node, Node::And(_)) != self.negated, terms))
            }
            Node::Not(inner) => Self { negated: !self.negated, ..self }.bind(inner),
            Node::IsTrue(inner) => Self { or_unknown: self.negated, ..self }.bind(inner),
            Node::SignedNans(inner) => Self { signed_nans: true, ..self }.bind(inner),
            Node::Compare(left, operator, right) => self.compare(left, *operator, right),
            Node::In(value, list) => self.is_in(value, list),
            Node::IsNull(Operand::Literal(literal)) => Ok(self.constant(Some(*literal == Literal::Null))),
            Node::IsNull(Operand::Column(column)) => Ok(self.nulls(&self.find(column)?, self.negated)),
            Node::Like { column, pattern, escape } => self.like(&self.find(column)?, pattern, *escape),
            Node::Computed(columns, test) => {
                let columns = columns.iter().map(|column| Ok(self.find(column)?.path)).collect::<Result<_>>()?;
                let test = if self.negated { test.clone().negated() } else { test.clone() };
                Ok(Predicate::Leaf(Leaf::Computed { columns, test }))
            }
        }
    }

    fn lookup(self, column: &Column) -> Option<Found<'a>> {
        let path = ColumnPath::find(&column.names, self.schema.fields(), column.spelling != Spelling::Exact)?;
        Some(Found { field: path.fields(self.schema).last()?, path, name: column.names.join(".") })
    }

    fn find(self, column: &Column) -> Result<Found<'a>> {
        self.lookup(column).ok_or_else(|| unknown_column(&column.names.join("."), self.schema))
    }

    /// Turns a bare word that names no column into text, if `other` is a text column.
    fn read_word(self, operand: &Operand, other: &Operand) -> Result<Option<Operand>> {
        let (Operand::Column(word), Operand::Column(other)) = (operand, other) else { return Ok(None) };
        let beside_text =
            self.lookup(other).is_some_and(|other| Domain::of(other.field.data_type()) == Some(Domain::Text));
        match self.find(word) {
            Err(_) if beside_text && word.spelling == Spelling::AnyCaseOrText => Ok(Some(word.names.join(".").into())),
            Err(error) if beside_text => Err(invalid!("{error} (text goes in single quotes)")),
            _ => Ok(None),
        }
    }

    fn constant(self, value: Option<bool>) -> Predicate {
        Predicate::Const(value.map_or(self.or_unknown, |value| value != self.negated))
    }

    fn nulls(self, column: &Found, negated: bool) -> Predicate {
        // These types hold nulls that a field's flag does not cover.
        let hidden = |kind: &DataType| kind.is_null() || value_type(kind) != kind;
        if column.path.fields(self.schema).any(|field| field.is_nullable() || hidden(field.data_type())) {
            Predicate::Leaf(Leaf::Null { column: column.path.clone(), negated })
        } else {
            Predicate::Const(negated)
        }
    }

    /// Completes a leaf that is unknown where one of its columns is null.
    fn leaf(self, leaf: Leaf, columns: &[&Found]) -> Predicate {
        let unknown = columns.iter().filter(|_| self.or_unknown).map(|column| self.nulls(column, false));
        Predicate::join(false, unknown.chain([Predicate::Leaf(leaf)]).collect())
    }

    fn compare(self, left: &Operand, operator: Operator, right: &Operand) -> Result<Predicate> {
        let words = (self.read_word(left, right)?, self.read_word(right, left)?);
        match (words.0.as_ref().unwrap_or(left), words.1.as_ref().unwrap_or(right)) {
            (Operand::Column(column), Operand::Literal(literal)) => self.literals(column, operator, &[literal]),
            (Operand::Literal(literal), Operand::Column(column)) => {
                self.literals(column, operator.swapped(), &[literal])
            }
            (Operand::Literal(left), Operand::Literal(right)) => {
                Ok(self.constant(self.order(left, right)?.map(|order| operator.accepts(order))))
            }
            (Operand::Column(left), Operand::Column(right)) => {
                let (left, right) = (self.find(left)?, self.find(right)?);
                let domains = (left.domain()?, right.domain()?);
                if domains.0 == Domain::Null || domains.1 == Domain::Null {
                    return Ok(self.constant(None));
                }
                let operator = if self.negated { operator.negated() } else { operator };
                let test = compare::columns(domains.0, operator, domains.1, self.signed_nans).ok_or_else(|| {
                    let (ours, theirs) = (left.field.data_type(), right.field.data_type());
                    invalid!("cannot compare {ours} with the {theirs} column {}", excerpt(&right.name))
                        .in_column(&left.name)
                })?;
                let columns = vec![left.path.clone(), right.path.clone()];
                Ok(self.leaf(Leaf::Computed { columns, test }, &[&left, &right]))
            }
        }
    }

    fn order(self, left: &Literal, right: &Literal) -> Result<Option<Ordering>> {
        Ok(Some(match (left, right) {
            (Literal::Null, _) | (_, Literal::Null) => return Ok(None),
            (Literal::Bool(left), _) => return self.order(&u8::from(*left).into(), right),
            (_, Literal::Bool(right)) => return self.order(left, &u8::from(*right).into()),
            (Literal::Number(left), Literal::Number(right)) => left.compare(right),
            (Literal::Text(left), Literal::Text(right)) => left.cmp(right),
            _ => return Err(invalid!("cannot compare {left} with {right}; one side should be a column")),
        }))
    }

    fn literals(self, column: &Column, operator: Operator, literals: &[&Literal]) -> Result<Predicate> {
        let column = self.find(column)?;
        if literals == [&Literal::Null] || column.domain()? == Domain::Null {
            return Ok(self.constant(None));
        }
        let operator = if self.negated { operator.negated() } else { operator };
        let test = sets::comparison(column.field, column.domain()?, operator, literals, self.signed_nans);
        let test = test.map_err(|error| error.in_column(&column.name))?;
        Ok(self.leaf(Leaf::Test { column: column.path.clone(), test }, &[&column]))
    }

    /// `value = a OR value = b ...`, with the plain literals taken at once, since there may be very many.
    fn is_in(self, value: &Operand, list: &[Operand]) -> Result<Predicate> {
        let (mut literals, mut terms) = (Vec::new(), Vec::new());
        for item in list {
            match (value, item) {
                (Operand::Column(_), Operand::Literal(literal)) if *literal != Literal::Null => literals.push(literal),
                _ => terms.push(self.compare(value, Operator::Eq, item)?),
            }
        }
        match value {
            Operand::Column(column) if literals.is_empty() => drop(self.find(column)?),
            Operand::Column(column) => terms.push(self.literals(column, Operator::Eq, &literals)?),
            Operand::Literal(_) => {}
        }
        Ok(Predicate::join(self.negated, terms))
    }

    fn like(self, column: &Found, pattern: &str, escape: Option<char>) -> Result<Predicate> {
        match column.domain()? {
            Domain::Null => return Ok(self.constant(None)),
            Domain::Text => {}
            _ => return Err(invalid!("LIKE needs text, not {}", column.field.data_type()).in_column(&column.name)),
        }
        let like = Like::new(pattern, escape)?;
        let like = if self.negated { like.negate() } else { like };
        let test = like.to_set().map_or(Test::Like(like), Test::Bytes);
        Ok(self.leaf(Leaf::Test { column: column.path.clone(), test }, &[column]))
    }
}
