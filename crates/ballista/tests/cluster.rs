//! A scheduler and two executors, as processes on loopback.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use datafusion::arrow::util::pretty::pretty_format_batches;
use datafusion::prelude::SessionContext;

/// A program that logs to a file, and ends with the test.
struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    fn start(program: &str, log: PathBuf, arguments: &str) -> Self {
        let mut command = Command::new(program);
        command
            .args(arguments.split(' '))
            .env("RUST_LOG", "info,ballista_executor::metrics=debug")
            .current_dir(log.parent().unwrap());
        Self { child: command.stderr(File::create(&log).unwrap()).spawn().unwrap(), log }
    }

    fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    fn wait_until(&mut self, ready: impl Fn(&Self) -> bool) {
        let start = Instant::now();
        while !ready(self) {
            assert!(self.child.try_wait().unwrap().is_none() && start.elapsed().as_secs() < 60, "{}", self.log());
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

fn start_cluster(directory: &Path) -> (u16, Process, [Process; 2]) {
    let listeners = [(); 5].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let ports = listeners.map(|listener| listener.local_addr().unwrap().port());
    let arguments = format!("--bind-port {}", ports[0]);
    let mut scheduler = Process::start(env!("CARGO_BIN_EXE_vortical-scheduler"), directory.join("0.log"), &arguments);
    scheduler.wait_until(|_| TcpStream::connect(("127.0.0.1", ports[0])).is_ok());
    let executors = [1, 2].map(|number| {
        let (scheduler, flight, grpc) = (ports[0], ports[number], ports[number + 2]);
        let arguments = format!(
            "--scheduler-port {scheduler} --bind-port {flight} --bind-grpc-port {grpc} --vcores 1 --work-dir ."
        );
        let mut executor = Process::start(
            env!("CARGO_BIN_EXE_vortical-executor"),
            directory.join(format!("{number}.log")),
            &arguments,
        );
        executor.wait_until(|executor| executor.log().contains("registration succeed"));
        executor
    });
    (ports[0], scheduler, executors)
}

async fn run(session: &SessionContext, directory: &Path, statements: &str) -> String {
    let mut batches = Vec::new();
    for statement in statements.replace("$DIR", directory.to_str().unwrap()).split(';') {
        let result = async { session.sql(statement).await?.collect().await }.await;
        batches = result.unwrap_or_else(|error| panic!("{statement}: {error}"));
    }
    pretty_format_batches(&batches).unwrap().to_string()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_joins_aggregates_and_writes_as_one_machine_does() {
    let directory = tempfile::tempdir().unwrap();
    let (directory, local) = (directory.path(), vortical_datafusion::session().unwrap());
    let write = "
        COPY (SELECT value AS id, value % 50 AS shop, 'item ' || (value % 7) AS item, 'd' || (value / 2500) AS day FROM range(30000))
            TO '$DIR/sales/' STORED AS vortex PARTITIONED BY (day);
        COPY (SELECT value AS shop, 'city ' || (value % 4) AS city FROM range(50)) TO '$DIR/shops.vortex'";
    run(&local, directory, write).await;

    let (port, _scheduler, executors) = start_cluster(directory);
    let cluster = vortical_ballista::connect(&format!("df://127.0.0.1:{port}")).await.unwrap();
    let table = "SET datafusion.execution.target_partitions = 6;
        CREATE EXTERNAL TABLE sales STORED AS vortex LOCATION '$DIR/sales/'";
    run(&local, directory, table).await;
    run(&cluster, directory, table).await;
    let query = "SELECT city, item, count(*) AS sold, sum(id) AS ids FROM sales JOIN '$DIR/shops.vortex' USING (shop)
        WHERE item <> 'item 3' AND id > 100 AND day <> 'd5' GROUP BY city, item ORDER BY city, item";
    let expected = run(&local, directory, query).await;
    assert!(expected.contains("| city 3 | item 6 |"), "{expected}");
    assert_eq!(run(&cluster, directory, query).await, expected);
    for log in executors.iter().map(Process::log) {
        let scanned = |line: &str| line.contains("DataSourceExec") && line.contains("sales/day=");
        assert!(log.lines().any(scanned), "{log}");
    }

    run(&cluster, directory, &format!("COPY ({query}) TO '$DIR/totals/' STORED AS vortex PARTITIONED BY (city)")).await;
    let written = "SELECT city, item, sold, ids FROM '$DIR/totals/' ORDER BY city, item";
    assert_eq!(run(&local, directory, written).await, expected);

    let insert = "SET vortex.predicate_pushdown = false;
        CREATE EXTERNAL TABLE few (id BIGINT) STORED AS vortex LOCATION '$DIR/few/';
        INSERT INTO few SELECT id FROM sales WHERE id < 3";
    run(&cluster, directory, insert).await;
    assert!(run(&cluster, directory, "SELECT sum(id) FROM few WHERE id > 0").await.contains("| 3 "));
    assert!(run(&cluster, directory, "EXPLAIN SELECT id FROM few WHERE id > 0").await.contains("FilterExec"));
}
