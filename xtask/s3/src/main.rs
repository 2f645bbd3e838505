//! Runs the server for tests in other languages: prints its storage options, then serves until standard input ends.

use std::io;

fn main() -> io::Result<()> {
    let server = vortical_test_s3::Server::start()?;
    let options: Vec<String> = server.options().iter().map(|(key, value)| format!("{key}={value}")).collect();
    println!("{}", options.join(" "));
    io::copy(&mut io::stdin(), &mut io::sink()).map(drop)
}
