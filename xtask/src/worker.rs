//! Builds the worker.

use std::env;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::shell::{CommandExt, once, step};
use crate::{root, tools};

pub const TARGET: &str = "wasm32-unknown-unknown";
const SOURCES: [&str; 7] = [
    "edge/src",
    "edge/Cargo.toml",
    "shared/src",
    "shared/Cargo.toml",
    "Cargo.toml",
    "Cargo.lock",
    "xtask/src/worker.rs",
];

pub fn target_folder() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

pub fn config() -> Result<toml::Table> {
    Ok(fs::read_to_string(root().join("wrangler.toml"))?.parse()?)
}

/// Compiles the Wasm module and its bindings into `edge/build`.
pub fn compile() -> Result<()> {
    once(&root().join("edge/build/.sources"), &fingerprint(&SOURCES)?, || {
        let mut pack = tools::wasm_toolchain("wasm-pack")?;
        let mut optimize = tools::node("wasm-opt")?;
        step("Building the worker");
        pack.args([
            "--quiet",
            "build",
            "edge",
            "--profile",
            "worker",
            "--target",
            "web",
            "--mode",
            "no-install",
        ]);
        pack.args(["--no-pack", "--no-opt", "--out-dir", "build"]).run()?;
        let module = "edge/build/freshet_edge_bg.wasm";
        optimize.args(["-O1", "--strip-debug", module, "--output", module]).run()
    })
}

/// A folder that deploys with wrangler alone: what `wrangler deploy` would upload, and its config.
pub fn bundle() -> Result<PathBuf> {
    compile()?;
    let folder = target_folder().join("worker-bundle");
    let inputs = fingerprint(&[
        "edge/build/.sources",
        "edge/entry.js",
        "wrangler.toml",
        "package-lock.json",
    ])?;
    once(&folder.join(".sources"), &inputs, || {
        step("Bundling the worker with `wrangler deploy --dry-run`");
        modules(&folder)?.iter().try_for_each(fs::remove_file)?;
        tools::node("wrangler")?.args(["deploy", "--dry-run", "--outdir"]).arg(&folder).run()?;
        let mut config = config()?;
        config.remove("build");
        config.insert("main".into(), "entry.js".into());
        Ok(fs::write(folder.join("wrangler.toml"), toml::to_string(&config)?)?)
    })?;
    Ok(folder)
}

/// A bundle's modules, the entry first.
pub fn modules(bundle: &Path) -> Result<Vec<PathBuf>> {
    let files = files_under(bundle)?;
    let with = |extension: &'static str| {
        files.iter().filter(move |file| file.extension().is_some_and(|its| its == extension))
    };
    Ok(with("js").chain(with("wasm")).cloned().collect())
}

pub fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let mut files = Vec::new();
    for entry in fs::read_dir(path)? {
        files.extend(files_under(&entry?.path())?);
    }
    files.sort();
    Ok(files)
}

fn fingerprint(paths: &[&str]) -> Result<String> {
    let mut hasher = DefaultHasher::new();
    for path in paths {
        for file in files_under(&root().join(path))? {
            fs::read(file)?.hash(&mut hasher);
        }
    }
    Ok(hasher.finish().to_string())
}
