//! The filters of `workloads.json`.

use anyhow::{Context, Result};
use serde_json::Value;

/// A projection and the comparisons that a row must all pass.
pub struct Query {
    pub name: String,
    pub columns: Vec<String>,
    pub terms: Vec<Term>,
}

/// A comparison of a column with a literal.
pub struct Term {
    pub column: String,
    pub operator: Operator,
    pub literal: Literal,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Equal,
    Less,
    Greater,
    GreaterOrEqual,
}

pub enum Literal {
    Integer(i64),
    Float(f64),
    Text(String),
    /// Days since 1970.
    Date(i32),
}

impl Query {
    pub(crate) fn for_table(table: &str) -> Result<Vec<Self>> {
        let workloads: Value = serde_json::from_str(include_str!("../../workloads.json"))?;
        let queries = workloads[table].as_array().into_iter().flatten();
        queries.map(|query| Self::parse(query).with_context(|| format!("malformed workload {query}"))).collect()
    }

    fn parse(query: &Value) -> Option<Self> {
        Some(Self {
            name: text(&query["name"])?,
            columns: query["columns"].as_array()?.iter().map(text).collect::<Option<_>>()?,
            terms: query["where"].as_array()?.iter().map(Term::parse).collect::<Option<_>>()?,
        })
    }
}

impl Term {
    fn parse(term: &Value) -> Option<Self> {
        let operator = match term[1].as_str()? {
            "=" => Operator::Equal,
            "<" => Operator::Less,
            ">" => Operator::Greater,
            ">=" => Operator::GreaterOrEqual,
            _ => return None,
        };
        let literal = match &term[2] {
            Value::String(text) => Literal::Text(text.clone()),
            Value::Object(date) => Literal::Date(date.get("days")?.as_i64()?.try_into().ok()?),
            number => number.as_i64().map(Literal::Integer).or(number.as_f64().map(Literal::Float))?,
        };
        Some(Self { column: text(&term[0])?, operator, literal })
    }
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}
