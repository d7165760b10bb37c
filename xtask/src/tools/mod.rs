//! The programs that Freshet needs: one that is already there if it will do, else a pinned one.

mod install;
mod operating;

use std::fs;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::{Uid, User};

pub use install::{cache, conda};
pub use operating::{node_with_chromium, promtool};

use crate::root;
use crate::shell::{CommandExt, command, once, step};

/// The first number in a program's `--version`, with its minor.
fn version(program: &mut Command) -> Option<(u32, u32)> {
    let text = program.arg("--version").read().ok()?;
    let mut numbers = text
        .split(|character: char| !character.is_ascii_digit())
        .filter_map(|number| number.parse().ok());
    numbers.next().zip(numbers.next())
}

fn on_path(name: &str, at_least: (u32, u32)) -> Option<PathBuf> {
    which::which(name).ok().filter(|program| version(&mut command(program)) >= Some(at_least))
}

/// Postgres refuses to run as root, so root hands it to this user.
pub fn postgres_user() -> Result<Option<User>> {
    Uid::effective()
        .is_root()
        .then(|| User::from_name("nobody")?.context("there is no user `nobody` to run Postgres as"))
        .transpose()
}

pub fn as_postgres_user(program: &Path) -> Result<Command> {
    let mut command = command(program);
    if let Some(user) = postgres_user()? {
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw()).current_dir("/");
    }
    Ok(command)
}

/// The folder with `postgres`, `initdb` and `psql`.
pub fn postgres() -> Result<PathBuf> {
    let on_path = which::which("postgres")
        .ok()
        .and_then(|program| Some(program.canonicalize().ok()?.parent()?.to_owned()));
    let debian =
        (15..30).rev().map(|major| PathBuf::from(format!("/usr/lib/postgresql/{major}/bin")));
    let will_do = |folder: &PathBuf| {
        let is_recent = as_postgres_user(&folder.join("postgres"))
            .ok()
            .and_then(|mut program| version(&mut program))
            >= Some((15, 0));
        let shared = || command(folder.join("pg_config")).arg("--sharedir").read();
        is_recent
            && shared().is_ok_and(|shared| {
                Path::new(&shared).join("extension/pg_stat_statements.control").exists()
            })
    };
    let found = on_path.into_iter().chain(debian).find(will_do);
    found.map_or_else(
        || {
            conda(
                &["postgresql=18.6"],
                "sudo apt install postgresql libpq-dev, or brew install postgresql",
            )
        },
        Ok,
    )
}

pub fn redis_server() -> Result<PathBuf> {
    let install =
        || conda(&["redis-server=8.8.0"], "sudo apt install redis-server, or brew install redis");
    on_path("redis-server", (7, 0)).map_or_else(|| Ok(install()?.join("redis-server")), Ok)
}

/// A server that conda-forge does not have, as the user that runs Postgres.
pub fn debian_server(package: &str, program: &str) -> Result<Command> {
    if let Ok(installed) =
        which::which(program).or_else(|_| which::which(format!("/usr/sbin/{program}")))
    {
        return as_postgres_user(&installed);
    }
    let folder = install::debian(package)?;
    let mut server = as_postgres_user(&folder.join("usr/sbin").join(program))?;
    server.env(
        "LD_LIBRARY_PATH",
        folder.join(format!("usr/lib/{}-linux-gnu", std::env::consts::ARCH)),
    );
    Ok(server)
}

/// The library that, preloaded, gives a program a wrong clock.
pub fn libfaketime() -> Result<PathBuf> {
    let library =
        format!("usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    let installed = Path::new("/").join(&library);
    if installed.exists() {
        Ok(installed)
    } else {
        Ok(install::debian("libfaketime")?.join(library))
    }
}

pub fn valkey_server() -> Result<PathBuf> {
    let install = || {
        conda(&["valkey-server=9.1.0"], "sudo apt install valkey-server, or brew install valkey")
    };
    on_path("valkey-server", (7, 2)).map_or_else(|| Ok(install()?.join("valkey-server")), Ok)
}

pub fn docker_compose() -> Result<Command> {
    let mut plugin = command("docker");
    plugin.arg("compose");
    if command("docker").args(["compose", "version"]).read().is_ok() {
        return Ok(plugin);
    }
    Ok(command(
        conda(&["docker-compose=5.5.1"], "sudo apt install docker-compose-v2")?
            .join("docker-compose"),
    ))
}

/// Node, or a program from the checkout's npm packages, with both on its PATH.
pub fn node(program: &str) -> Result<Command> {
    let folder = match on_path("node", (22, 19)) {
        Some(node) => node.parent().context("node is in no folder")?.to_owned(),
        None => conda(&["nodejs=24.16.0"], "nvm install 24, or brew install node")?,
    };
    let with_node = |program: &str| -> Result<Command> {
        let mut command = command(program);
        command.path_first(&[&root().join("node_modules/.bin"), &folder])?;
        // Otherwise wrangler calls out to Cloudflare.
        command.env("WRANGLER_SEND_METRICS", "false").env("CLOUDFLARE_CF_FETCH_ENABLED", "false");
        Ok(command)
    };
    once(
        &root().join("node_modules/.freshet-installed"),
        &fs::read_to_string(root().join("package-lock.json"))?,
        || {
            step("Installing the npm packages");
            // Not `npm ci`, which would delete the wrangler that may be running this.
            with_node("npm")?
                .args(["install", "--no-save", "--no-audit", "--no-fund", "--include=dev"])
                .run()
        },
    )?;
    with_node(program)
}

/// An npm package that only tests use, installed apart from the checkout's own. Returns its folder.
pub fn npm_package(name: &str, version: &str) -> Result<PathBuf> {
    let folder = cache()?.join(format!("{name}-{version}"));
    once(&folder.with_added_extension("done"), version, || {
        let mut install = node("npm")?;
        install
            .args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"])
            .arg(&folder);
        install.arg(format!("{name}@{version}")).read().map(drop)
    })?;
    Ok(folder.join("node_modules").join(name))
}

/// A Python environment with these pinned packages. Returns its `bin`.
pub fn python(packages: &[&str]) -> Result<PathBuf> {
    let folder = cache()?.join(packages[0].replace("==", "-"));
    once(&folder.with_added_extension("done"), &packages.join(" "), || {
        let has_venv = |python: &PathBuf| {
            command(python).args(["-c", "import venv, ensurepip"]).read().is_ok()
        };
        let python = match on_path("python3", (3, 10)).filter(has_venv) {
            Some(python) => python,
            None => {
                conda(&["python=3.13", "pip"], "sudo apt install python3-venv")?.join("python3")
            }
        };
        step(format!("Installing {} into {}", packages.join(" "), folder.display()));
        command(python).args(["-m", "venv", "--clear"]).arg(&folder).read()?;
        command(folder.join("bin/pip")).args(["install", "--quiet"]).args(packages).read().map(drop)
    })?;
    Ok(folder.join("bin"))
}

/// A program of a Rust toolchain that can build for Wasm, with wasm-pack and wasm-bindgen on its PATH.
pub fn wasm_toolchain(program: &str) -> Result<Command> {
    let mut folders = vec![wasm_bindgen()?];
    if on_path("wasm-pack", (0, 14)).is_none() {
        folders.push(conda(
            &["wasm-pack=0.14.0"],
            "cargo install wasm-pack --version 0.14.0 --locked",
        )?);
    }
    let mut tool = command(program);
    let libraries = command("rustc")
        .args(["--print", "target-libdir", "--target", crate::worker::TARGET])
        .read()?;
    if !Path::new(&libraries).exists() {
        let packages = ["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"];
        folders.insert(0, conda(&packages, "rustup target add wasm32-unknown-unknown")?);
        tool.env_remove("CARGO").env_remove("RUSTUP_TOOLCHAIN").env_remove("LD_LIBRARY_PATH");
    }
    tool.path_first(&folders.iter().map(PathBuf::as_path).collect::<Vec<_>>())?;
    // Apart from the native build, which may use another compiler.
    tool.env("CARGO_TARGET_DIR", crate::worker::target_folder().join("wasm"));
    Ok(tool)
}

/// The folder of the wasm-bindgen CLI, which has to match the library in Cargo.lock exactly.
fn wasm_bindgen() -> Result<PathBuf> {
    let lock: toml::Table = fs::read_to_string(root().join("Cargo.lock"))?.parse()?;
    let mut packages = lock.get("package").and_then(toml::Value::as_array).into_iter().flatten();
    let library = packages.find(|package| package["name"].as_str() == Some("wasm-bindgen"));
    let wanted = library
        .and_then(|package| package["version"].as_str())
        .context("wasm-bindgen is not in Cargo.lock")?;
    let is_wanted = |program: &PathBuf| {
        command(program).arg("--version").read().is_ok_and(|text| text.ends_with(wanted))
    };
    match which::which("wasm-bindgen").ok().filter(is_wanted).as_deref().and_then(Path::parent) {
        Some(folder) => Ok(folder.to_owned()),
        None => install::cargo("wasm-bindgen-cli", wanted, "wasm-bindgen"),
    }
}
