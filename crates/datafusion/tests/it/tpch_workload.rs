//! The tables and queries of TPC-H, from the `tpchgen` crates. The SQL benchmark uses this file too.

use std::sync::Arc;

use datafusion::arrow::array::{RecordBatch, RecordBatchReader};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::datasource::MemTable;
use tpchgen::generators::*;
use tpchgen_arrow::*;

pub const TABLES: [&str; 8] = ["region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem"];

pub fn table(name: &str, scale: f64) -> Arc<MemTable> {
    let batches: Box<dyn RecordBatchReader> = match name {
        "region" => Box::new(RegionArrow::new(RegionGenerator::new(scale, 1, 1))),
        "nation" => Box::new(NationArrow::new(NationGenerator::new(scale, 1, 1))),
        "supplier" => Box::new(SupplierArrow::new(SupplierGenerator::new(scale, 1, 1))),
        "customer" => Box::new(CustomerArrow::new(CustomerGenerator::new(scale, 1, 1))),
        "part" => Box::new(PartArrow::new(PartGenerator::new(scale, 1, 1))),
        "partsupp" => Box::new(PartSuppArrow::new(PartSuppGenerator::new(scale, 1, 1))),
        "orders" => Box::new(OrderArrow::new(OrderGenerator::new(scale, 1, 1))),
        "lineitem" => Box::new(LineItemArrow::new(LineItemGenerator::new(scale, 1, 1))),
        _ => panic!("TPC-H has no table {name}"),
    };
    Arc::new(MemTable::try_new(batches.schema(), vec![batches.map(Result::unwrap).collect()]).unwrap())
}

/// The specification's validation parameters for each query.
const PARAMETERS: [&str; 22] = [
    "90",
    "15,BRASS,EUROPE",
    "BUILDING,1995-03-15",
    "1993-07-01",
    "ASIA,1994-01-01",
    "1994-01-01,0.06,24",
    "FRANCE,GERMANY",
    "BRAZIL,AMERICA,ECONOMY ANODIZED STEEL",
    "green",
    "1993-10-01",
    "GERMANY,0.0001",
    "MAIL,SHIP,1994-01-01",
    "special,requests",
    "1995-09-01",
    "1996-01-01",
    "Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9",
    "Brand#23,MED BOX",
    "300",
    "Brand#12,Brand#23,Brand#34,1,10,20",
    "forest,1994-01-01,CANADA",
    "SAUDI ARABIA",
    "13,31,23,29,30,18,17",
];

/// Query 1 to 22, as one statement.
pub fn query(number: usize) -> String {
    let mut sql = tpchgen::q_and_a::queries::query(number as i32).unwrap().replace("day (3)", "day");
    for (index, value) in Vec::from_iter(PARAMETERS[number - 1].split(',')).iter().enumerate().rev() {
        sql = sql.replace(&format!(":{}", index + 1), value);
    }
    let statements: Vec<_> = sql.split(';').collect();
    match number {
        2 | 18 | 21 => format!("{} limit 100", statements[0]),
        3 => format!("{} limit 10", statements[0]),
        10 => format!("{} limit 20", statements[0]),
        15 => {
            let view = statements[0].replace("create view", "with").replacen(") as", ") as (", 1);
            format!("{view}) {}", statements[1]).replace(":s", "0")
        }
        _ => statements[0].into(),
    }
}

/// Each row as text, with `|` between its values.
pub fn lines(batches: &[RecordBatch]) -> Vec<String> {
    let line = |batch: &RecordBatch, row| {
        Vec::from_iter(batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap())).join("|")
    };
    batches.iter().flat_map(|batch| (0..batch.num_rows()).map(move |row| line(batch, row))).collect()
}
