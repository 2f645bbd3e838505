use std::io;

use vortical::{ErrorKind, col};
use vortical_test_s3::Server;

use crate::{candles, collect, reading, write};

const KEYS: [&str; 7] = [
    "sales/year=2023/a.vortex",
    "sales/year=2024/a.vortex",
    "sales/year=2024/b 100%#.vortex",
    "sales/year=2024/notes.bin",
    "sales/_temporary/a.vortex",
    "sales-old/[a].vortex",
    "spark.vortex/part-0.vortex",
];

#[test]
fn prefixes_and_patterns_list_what_a_file_system_would() {
    let server = Server::start().unwrap();
    for key in KEYS {
        write(&server, &format!("s3://data/{key}"), &candles(2, 1)).unwrap();
    }
    let cases: [(&str, &[usize], bool); 10] = [
        ("sales", &[0, 1, 2], true),
        ("sales/", &[0, 1, 2], true),
        ("sales/year=2024", &[1, 2], false),
        ("sales/year=202?/a.vortex", &[0, 1], true),
        ("sales/year=*", &[0, 1, 2], true),
        ("sales/**/*.bin", &[3], true),
        ("sales/year=2024/b 100%#.vortex", &[2], false),
        ("sales-old/[a].vortex", &[5], false),
        ("spark.vortex/", &[6], false),
        ("", &[0, 1, 2, 5, 6], true),
    ];
    for (location, keys, partitioned) in cases {
        let dataset = reading(&server).open_dataset(&[format!("s3://data/{location}")]).unwrap();
        let names: Vec<_> = dataset.files().iter().map(|file| file.name().to_owned()).collect();
        assert_eq!(names, keys.iter().map(|&key| format!("s3://data/{}", KEYS[key])).collect::<Vec<_>>(), "{location}");
        assert_eq!(dataset.schema().index_of("year").is_ok(), partitioned, "{location}");
    }

    let sales = reading(&server).open_dataset(&["s3://data/sales"]).unwrap();
    assert_eq!(collect(sales.scan().filter(col("year").eq(2024))).unwrap().num_rows(), 16);
    for nothing in ["s3://data/sale", "s3://data/x.vortex", "s3://data/sales/*.csv"] {
        let error = reading(&server).open_dataset(&[nothing]).unwrap_err();
        assert_eq!((error.kind(), error.file()), (ErrorKind::Io(io::ErrorKind::NotFound), Some(nothing)));
    }
}
