//! Project tasks. This program has no dependencies, so it starts at once; it runs the tools that do the work.

use std::error::Error;
use std::path::{Path, PathBuf, absolute};
use std::process::{Command, ExitCode};
use std::{env, fs};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const USAGE: &str = "\
usage: cargo xtask TASK

  test               run the Rust, interop and Python tests
  lint               run rustfmt, clippy, ruff and mypy
  bench [OPTION...]  time Vortical beside its peers; --help lists the options
  conformance DIR    read every file of a corpus and compare it with its expected contents
  golden [--check]   write this version's golden files and snapshots, or check those of all versions
  codegen [--check]  generate the FlatBuffers code with flatc, or check that it is current";

const REQUIREMENTS: &str = "xtask/requirements.txt";

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["test"] => test(),
        ["lint"] => lint(),
        ["bench", ref options @ ..] => bench(options),
        ["conformance", folder] => conformance(folder),
        ["golden"] => golden(false),
        ["golden", "--check"] => golden(true),
        ["codegen"] => codegen(false),
        ["codegen", "--check"] => codegen(true),
        _ => Err(USAGE.into()),
    };
    result.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn test() -> Result {
    let venv = Venv::with(REQUIREMENTS)?;
    // One feature set for the whole workspace builds every dependency once. It also builds the programs below.
    run(cargo("test --workspace --all-features").env("PYO3_PYTHON", venv.python()))?;
    let (cli, server) = (target()?.join("debug/vortical"), target()?.join("debug/vortical-test-s3"));
    let programs = [("VORTICAL_BIN", &cli), ("VORTICAL_S3_BIN", &server)];
    run(venv.module("pytest crates/vortical/tests/interop").envs(programs))?;
    run(venv.module("maturin develop").current_dir(root().join("crates/python")))?;
    run(venv.module("pytest crates/python/tests").envs(programs))
}

fn lint() -> Result {
    let venv = Venv::with(REQUIREMENTS)?;
    let workspaces = ["Cargo.toml", "crates/bench/Cargo.toml", "crates/fuzz/Cargo.toml"];
    for manifest in workspaces {
        run(&mut cargo(&format!("fmt --all --check --manifest-path {manifest}")))?;
    }
    run(&mut venv.module("ruff check"))?;
    run(&mut venv.module("ruff format --check"))?;
    run(&mut venv.module("mypy"))?;
    run(venv.module("mypy").current_dir(root().join("crates/python")))?;
    for manifest in workspaces {
        let clippy =
            format!("clippy --workspace --all-targets --all-features --manifest-path {manifest} -- -D warnings");
        run(cargo(&clippy).env("CARGO_TARGET_DIR", target()?).env("PYO3_PYTHON", venv.python()))?;
    }
    Ok(())
}

fn bench(options: &[&str]) -> Result {
    let venv = Venv::with("crates/bench/requirements.txt")?;
    run(Command::new(venv.python()).arg(root().join("crates/bench/driver/bench.py")).args(options))
}

fn conformance(folder: &str) -> Result {
    run(cargo("run --quiet --package vortical-conformance --").arg(absolute(folder)?))
}

fn golden(check: bool) -> Result {
    let update = if check { "no" } else { "always" };
    run(cargo("test --package vortical-conformance golden").env("INSTA_UPDATE", update))
}

fn codegen(check: bool) -> Result {
    let (package, fresh) = (root().join("crates/flatbuffers"), target()?.join("codegen"));
    for schema in fs::read_dir(package.join("schema"))? {
        let schema = schema?.path();
        let name = schema.with_extension("rs").file_name().ok_or("a schema has no name")?.to_owned();
        let (generated, committed) = (fresh.join(&name), package.join("src/generated").join(&name));
        run(Command::new("flatc").args(["--rust", "--filename-suffix", "", "-o"]).arg(&fresh).arg(schema))?;
        run(command("rustfmt", "--edition 2024 --config-path .rustfmt.toml").arg(&generated))?;
        if !check {
            fs::copy(generated, committed)?;
        } else if fs::read(generated)? != fs::read(&committed)? {
            return Err(format!("{} is stale: run `cargo xtask codegen` with flatc 25.12", committed.display()).into());
        }
    }
    Ok(())
}

/// The Python environment in the target folder.
struct Venv(PathBuf);

impl Venv {
    fn with(requirements: &str) -> Result<Self> {
        let venv = Self(target()?.join("venv"));
        if !venv.python().exists() {
            run(command("python3", "-m venv").arg(&venv.0))?;
        }
        run(venv.module("pip install --quiet --disable-pip-version-check --requirement").arg(requirements))?;
        Ok(venv)
    }

    fn python(&self) -> PathBuf {
        self.0.join("bin/python")
    }

    fn module(&self, words: &str) -> Command {
        let mut module = command(self.python(), &format!("-m {words}"));
        module.env("VIRTUAL_ENV", &self.0);
        module
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

fn target() -> Result<PathBuf> {
    Ok(env::var_os("CARGO_TARGET_DIR").map_or_else(|| Ok(root().join("target")), absolute)?)
}

fn cargo(words: &str) -> Command {
    command(env!("CARGO"), words)
}

fn command(program: impl AsRef<Path>, words: &str) -> Command {
    let mut command = Command::new(program.as_ref());
    command.args(words.split(' ')).current_dir(root());
    command
}

fn run(command: &mut Command) -> Result {
    // Build scripts watch these variables, which `cargo run` has set for xtask; passing them on would cause rebuilds.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let line = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    eprintln!("$ {line}");
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{line}` failed: {status}").into()),
        Err(error) => Err(format!("cannot start {}: {error}", command.get_program().display()).into()),
    }
}
