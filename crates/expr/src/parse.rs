//! SQL text to [`Expr`].

use std::fmt::Display;
use std::str::FromStr;

use sqlparser::ast::{self, BinaryOperator, CastKind, DataType, TimezoneInfo, UnaryOperator, Value};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};
use vortical_error::{Error, Result, invalid};

use crate::expr::{Node, Spelling};
use crate::literal::{self, Literal};
use crate::number::Number;
use crate::{Column, Expr, Operand, Operator, temporal};

const MAX_TEXT_BYTES: usize = 16 << 20;
/// The parser nests a chain such as `a OR b OR c` to the left, and its tree is dropped by recursion. This bounds
/// the operators along any path, and so the depth. Items of a list lie side by side and do not add up.
const MAX_CHAINED_TOKENS: usize = 8192;
const MAX_NESTING: usize = 64;

impl Expr {
    /// Parses the condition of a SQL `WHERE` clause.
    pub fn parse(sql: &str) -> Result<Self> {
        Converter { bare_words: Spelling::AnyCase }.parse(sql)
    }

    /// Parses a condition typed in a shell, where quotes get lost: a bare word that names no column is text when
    /// it is compared with a text column.
    pub fn parse_lenient(sql: &str) -> Result<Self> {
        Converter { bare_words: Spelling::AnyCaseOrText }.parse(sql)
    }
}

impl FromStr for Expr {
    type Err = Error;

    fn from_str(sql: &str) -> Result<Self> {
        Self::parse(sql)
    }
}

/// The start of a piece of user text, quoted and safe to print.
pub(crate) fn excerpt(text: impl Display) -> String {
    let text = text.to_string();
    match text.char_indices().nth(80) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

fn syntax_tree(sql: &str) -> Result<ast::Expr, ParserError> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, sql).tokenize_with_location()?;
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    if longest_chain(&tokens) > MAX_CHAINED_TOKENS {
        return Err(ParserError::ParserError("it has too many terms; write many alternatives as IN (...)".into()));
    }
    demote_keywords(&mut tokens);
    let mut parser = Parser::new(&DuckDbDialect).with_recursion_limit(MAX_NESTING).with_tokens_with_locations(tokens);
    let tree = parser.parse_expr()?;
    parser.expect_token(&Token::EOF)?;
    Ok(tree)
}

/// An upper bound on the depth of the syntax tree.
fn longest_chain(tokens: &[TokenWithSpan]) -> usize {
    // Per open bracket: tokens in the current item, and the longest chain of any item or inner bracket.
    let mut open = vec![(0, 0)];
    for token in tokens {
        let depth = open.len();
        let (current, longest) = &mut open[depth - 1];
        match token.token {
            Token::LParen => open.push((0, 0)),
            Token::RParen if depth > 1 => {
                let inner = *current + *longest + 1;
                open.pop();
                open[depth - 2].1 = open[depth - 2].1.max(inner);
            }
            Token::Comma if depth > 1 => *longest = (*longest).max(std::mem::take(current)),
            _ => *current += 1,
        }
    }
    open.iter().map(|(current, longest)| current + longest + 1).sum()
}

/// Makes plain names of the keywords that filters have no use for, so that `interval` or `case` can be a column.
fn demote_keywords(tokens: &mut [TokenWithSpan]) {
    for index in 0..tokens.len() {
        let next = tokens.get(index + 1).map(|next| &next.token);
        let takes_argument = matches!(next, Some(Token::SingleQuotedString(_) | Token::Number(..) | Token::LParen));
        if let Token::Word(word) = &mut tokens[index].token {
            let demote = match word.keyword {
                Keyword::INTERVAL => !takes_argument,
                Keyword::CASE | Keyword::SELECT | Keyword::EXISTS | Keyword::STRUCT | Keyword::TRIM => true,
                _ => false,
            };
            if demote {
                word.keyword = Keyword::NoKeyword;
            }
        }
    }
}

struct Converter {
    bare_words: Spelling,
}

impl Converter {
    fn parse(&self, sql: &str) -> Result<Expr> {
        if sql.len() > MAX_TEXT_BYTES {
            return Err(invalid!("the filter is {} bytes long, and the limit is {MAX_TEXT_BYTES}", sql.len()));
        }
        let tree = syntax_tree(sql).map_err(|error| {
            let cause = match error {
                ParserError::TokenizerError(cause) | ParserError::ParserError(cause) => cause,
                ParserError::RecursionLimitExceeded => "it is nested too deeply".into(),
            };
            invalid!("cannot parse the filter {}: {}", excerpt(sql), cause.replace(char::is_control, " "))
        })?;
        self.condition(&tree, 0)
    }

    fn condition(&self, tree: &ast::Expr, depth: usize) -> Result<Expr> {
        use ast::Expr::*;
        if depth > MAX_NESTING {
            return Err(invalid!("the filter is nested too deeply"));
        }
        let inner = |tree| self.condition(tree, depth + 1);
        let negate = |negated: bool, expr: Expr| if negated { !expr } else { expr };
        Ok(match tree {
            Nested(tree) => inner(tree)?,
            UnaryOp { op: UnaryOperator::Not, expr } => !inner(expr)?,
            BinaryOp { op: joint @ (BinaryOperator::And | BinaryOperator::Or), .. } => {
                let (mut terms, mut rest) = (Vec::new(), tree);
                while let BinaryOp { left, op, right } = rest
                    && op == joint
                {
                    terms.push(inner(right)?.0);
                    rest = left;
                }
                terms.push(inner(rest)?.0);
                terms.reverse();
                Expr(if *joint == BinaryOperator::And { Node::And(terms) } else { Node::Or(terms) })
            }
            IsTrue(expr) | IsNotTrue(expr) => negate(matches!(tree, IsNotTrue(_)), inner(expr)?.is_true()),
            IsFalse(expr) | IsNotFalse(expr) => negate(matches!(tree, IsNotFalse(_)), (!inner(expr)?).is_true()),
            IsNull(expr) | IsNotNull(expr) => negate(matches!(tree, IsNotNull(_)), self.is_null(expr)?),
            IsDistinctFrom(left, right) | IsNotDistinctFrom(left, right) => {
                let equal = self.compare(left, Operator::Eq, right)?.is_true();
                let both_null = self.is_null(left)?.and(self.is_null(right)?);
                negate(matches!(tree, IsDistinctFrom(..)), equal.or(both_null))
            }
            Between { expr, negated, low, high } => negate(
                *negated,
                self.compare(expr, Operator::GtEq, low)?.and(self.compare(expr, Operator::LtEq, high)?),
            ),
            InList { expr, list, negated } => {
                let list = list.iter().map(|item| self.operand(item)).collect::<Result<_>>()?;
                negate(*negated, Expr(Node::In(self.operand(expr)?, list)))
            }
            Like { negated, any: false, expr, pattern, escape_char } => {
                negate(*negated, self.like(expr, pattern, escape_char.as_ref().map(|escape| &escape.value))?)
            }
            BinaryOp { left, op, right } => {
                let operator = match op {
                    BinaryOperator::Eq => Operator::Eq,
                    BinaryOperator::NotEq => Operator::NotEq,
                    BinaryOperator::Lt => Operator::Lt,
                    BinaryOperator::LtEq => Operator::LtEq,
                    BinaryOperator::Gt => Operator::Gt,
                    BinaryOperator::GtEq => Operator::GtEq,
                    _ => return Err(not_supported(tree)),
                };
                self.compare(left, operator, right)?
            }
            _ => Expr(Node::Compare(self.operand(tree)?, Operator::NotEq, false.into())),
        })
    }

    fn compare(&self, left: &ast::Expr, operator: Operator, right: &ast::Expr) -> Result<Expr> {
        Ok(Expr(Node::Compare(self.operand(left)?, operator, self.operand(right)?)))
    }

    fn is_null(&self, tree: &ast::Expr) -> Result<Expr> {
        Ok(Expr(Node::IsNull(self.operand(tree)?)))
    }

    fn like(&self, column: &ast::Expr, pattern: &ast::Expr, escape: Option<&Value>) -> Result<Expr> {
        let escape = match escape {
            None => None,
            Some(Value::SingleQuotedString(text)) if text.chars().count() <= 1 => text.chars().next(),
            Some(other) => return Err(invalid!("ESCAPE takes one character, not {}", excerpt(other))),
        };
        match (self.operand(column)?, self.operand(pattern)?) {
            (Operand::Column(column), Operand::Literal(Literal::Text(pattern))) => {
                Ok(Expr(Node::Like { column, pattern, escape }))
            }
            (Operand::Column(column), Operand::Literal(Literal::Null)) => Ok(column.eq(Literal::Null)),
            _ => Err(invalid!("LIKE takes a column and a pattern in single quotes, as in name LIKE 'A%'")),
        }
    }

    fn operand(&self, mut tree: &ast::Expr) -> Result<Operand> {
        while let ast::Expr::Nested(inner) = tree {
            tree = inner;
        }
        let parts = match tree {
            ast::Expr::Identifier(name) => std::slice::from_ref(name),
            ast::Expr::CompoundIdentifier(names) => names,
            _ => return constant(tree).map(Operand::Literal),
        };
        let bare = parts.iter().all(|part| part.quote_style.is_none());
        let names = parts.iter().map(|part| part.value.clone()).collect();
        Ok(Column { names, spelling: if bare { self.bare_words } else { Spelling::AnyCase } }.into())
    }
}

fn constant(tree: &ast::Expr) -> Result<Literal> {
    let text = |tree: &ast::Expr| match tree {
        ast::Expr::Value(value) => match &value.value {
            Value::Number(text, _) | Value::SingleQuotedString(text) => Some(text.clone()),
            _ => None,
        },
        _ => None,
    };
    let literal = match tree {
        ast::Expr::Value(value) => match &value.value {
            Value::Null => Some(Literal::Null),
            Value::Boolean(value) => Some(Literal::Bool(*value)),
            Value::Number(digits, false) => Number::parse(digits).map(Literal::Number),
            Value::SingleQuotedString(text) => Some(Literal::Text(text.clone())),
            Value::HexStringLiteral(digits) => literal::hex(digits).map(Literal::Bytes),
            _ => None,
        },
        ast::Expr::UnaryOp { op: sign @ (UnaryOperator::Minus | UnaryOperator::Plus), expr } => {
            text(expr).and_then(|digits| Number::parse(&format!("{sign}{digits}"))).map(Literal::Number)
        }
        ast::Expr::Interval(interval) if interval.last_field.is_none() => text(&interval.value).and_then(|amount| {
            let unit = interval.leading_field.as_ref().map(ToString::to_string).unwrap_or_default();
            temporal::duration(&format!("{amount} {unit}")).map(Literal::Duration)
        }),
        ast::Expr::TypedString(typed_text) => {
            typed_text.value.value.clone().into_string().and_then(|text| typed(text, &typed_text.data_type))
        }
        ast::Expr::Cast { kind: CastKind::Cast | CastKind::DoubleColon, expr, data_type, .. } => {
            text(expr).and_then(|text| typed(text, data_type))
        }
        _ => return Err(not_supported(tree)),
    };
    literal.ok_or_else(|| invalid!("{} is not a value that filters understand", excerpt(tree)))
}

/// `DATE '2024-01-31'`, `'nan'::DOUBLE` and the like.
fn typed(text: String, data_type: &DataType) -> Option<Literal> {
    match data_type {
        DataType::Date => temporal::date(&text).map(Literal::Timestamp),
        DataType::Timestamp(None, TimezoneInfo::Tz | TimezoneInfo::WithTimeZone) => {
            temporal::timestamp(&text).map(|time| Literal::Timestamp(time.instant))
        }
        DataType::Timestamp(None, _) | DataType::Datetime(None) => {
            temporal::timestamp(&text).map(|time| Literal::Timestamp(time.wall_clock))
        }
        DataType::Time(None, TimezoneInfo::None) => temporal::time(&text).map(Literal::Time),
        DataType::Interval { .. } => temporal::duration(&text).map(Literal::Duration),
        DataType::Double(_) | DataType::DoublePrecision => text.trim().parse().ok().map(Literal::Float),
        DataType::Float(_) | DataType::Real => text.trim().parse::<f32>().ok().map(Literal::from),
        DataType::Blob(None) | DataType::Bytea => literal::blob(&text).map(Literal::Bytes),
        DataType::Uuid => literal::uuid(&text).map(Literal::Bytes),
        DataType::Text | DataType::Varchar(None) => Some(Literal::Text(text)),
        _ => None,
    }
}

fn not_supported(tree: &ast::Expr) -> Error {
    invalid!(
        "{} is not supported in a filter, which compares columns and values; text, dates and times go in single quotes",
        excerpt(tree)
    )
}
