//! Filters, from SQL text or put together by the Python code that translates other libraries' expressions.

use arrow_array::cast::AsArray;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use vortical::expr::{Column, Operator};
use vortical::{Expr, Literal, col};

use crate::arrow::{export_batch, import_array};
use crate::call::{detached, guarded};

/// A condition on rows.
#[pyclass(frozen, module = "vortical._native")]
pub(crate) struct Filter(pub Expr);

#[pymethods]
impl Filter {
    #[staticmethod]
    fn parse(sql: &str) -> PyResult<Self> {
        guarded(|| Expr::parse(sql)).map(Self)
    }

    #[staticmethod]
    fn compare(path: Vec<String>, operator: &str, value: &Bound<PyAny>) -> PyResult<Self> {
        let operator = match operator {
            "=" => Operator::Eq,
            "<>" => Operator::NotEq,
            "<" => Operator::Lt,
            "<=" => Operator::LtEq,
            ">" => Operator::Gt,
            ">=" => Operator::GtEq,
            _ => return Err(PyValueError::new_err(format!("{operator:?} is not a comparison"))),
        };
        let value = import_array(value)?;
        Ok(Self(column(path).compare(operator, guarded(|| Literal::from_array(&value, 0))?)))
    }

    #[staticmethod]
    fn is_in(path: Vec<String>, values: &Bound<PyAny>) -> PyResult<Self> {
        let values = import_array(values)?;
        let values: Vec<_> = guarded(|| (0..values.len()).map(|row| Literal::from_array(&values, row)).collect())?;
        Ok(Self(column(path).is_in(values)))
    }

    #[staticmethod]
    fn is_null(path: Vec<String>) -> Self {
        Self(column(path).is_null())
    }

    #[staticmethod]
    fn like(path: Vec<String>, pattern: String) -> Self {
        Self(column(path).like_escaped(pattern, '\\'))
    }

    fn __and__(&self, other: &Self) -> Self {
        Self(self.0.clone().and(other.0.clone()))
    }

    fn __or__(&self, other: &Self) -> Self {
        Self(self.0.clone().or(other.0.clone()))
    }

    fn __invert__(&self) -> Self {
        Self(!self.0.clone())
    }
}

fn column(path: Vec<String>) -> Column {
    let mut names = path.into_iter();
    let top = col(names.next().unwrap_or_default());
    names.fold(top, Column::field)
}

/// The rows of a record batch where `mask` is true. pyarrow's own kernel lacks some types, string views among them.
#[pyfunction]
pub(crate) fn select_rows<'py>(batch: &Bound<'py, PyAny>, mask: &Bound<PyAny>) -> PyResult<Bound<'py, PyAny>> {
    let (rows, mask) = (import_array(batch)?, import_array(mask)?);
    let (Some(rows), Some(mask)) = (rows.as_struct_opt(), mask.as_boolean_opt()) else {
        return Err(PyTypeError::new_err("expected a record batch and a boolean array"));
    };
    let selected = detached(batch.py(), || Ok(arrow_select::filter::filter(rows, mask)?.as_struct().into()))?;
    export_batch(selected, &batch.getattr("schema")?)
}

/// The schema metadata of an Arrow IPC file, in order and with repeated keys, which pyarrow would merge.
#[pyfunction]
pub(crate) fn schema_metadata(file: &[u8]) -> PyResult<Vec<(String, String)>> {
    let pairs = || -> Option<_> {
        let (rest, &tail) = file.split_last_chunk()?;
        let footer = rest.get(rest.len().checked_sub(arrow_ipc::reader::read_footer_length(tail).ok()?)?..)?;
        let pairs = arrow_ipc::root_as_footer(footer).ok()?.schema()?.custom_metadata()?;
        pairs.iter().map(|pair| Some((pair.key()?.to_owned(), pair.value()?.to_owned()))).collect()
    };
    pairs().ok_or_else(|| PyValueError::new_err("not an Arrow file with schema metadata"))
}
