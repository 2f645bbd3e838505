use std::sync::Arc;

use arrow_select::concat::concat_batches;
use futures::TryStreamExt;
use vortical::io::remote::Remote;
use vortical::io::remote::object_store::memory::InMemory;
use vortical::{OpenOptions, WriteOptions};

use crate::{URL, candles, collect, reading, serve, write};

#[test]
fn blocking_and_async_calls_work_inside_any_executor() {
    let table = candles(10_000, 1);
    let (server, _) = serve(&table);
    let work = || async {
        write(&server, URL, &table).unwrap();
        assert_eq!(collect(reading(&server).open(URL).unwrap().scan()).unwrap(), table);

        let source = Remote::parse(URL, &server.options()).unwrap().open(1 << 16).await.unwrap();
        let file = OpenOptions::new().open_source(URL, Arc::new(source)).await.unwrap();
        let batches: Vec<_> = file.scan().stream().unwrap().try_collect().await.unwrap();
        assert_eq!(concat_batches(&table.schema(), &batches).unwrap(), table);
    };
    futures::executor::block_on(work());
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work());
}

#[test]
fn a_callers_own_store_is_written_and_read() {
    let (remote, table) = (Remote::new(Arc::new(InMemory::new()), "a".into()), candles(10_000, 2));
    let mut writer = WriteOptions::new().to_sink(remote.create().unwrap(), table.schema()).unwrap();
    writer.write(&table).unwrap();
    writer.finish().unwrap();
    let open = async { OpenOptions::new().open_source("a", Arc::new(remote.open(1 << 16).await?)).await };
    assert_eq!(collect(futures::executor::block_on(open).unwrap().scan()).unwrap(), table);
}
