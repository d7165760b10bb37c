//! `cargo xtask dist`: the release archive and the packaged crates.

mod install;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use xtask::services::Origin;
use xtask::shell::{CommandExt, command, step};
use xtask::{process, root, worker};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CRATES: [&str; 2] = ["freshet-shared", "freshet"];
const PAPERS: [&str; 7] = [
    "LICENSE-APACHE",
    "LICENSE-MIT",
    "README.md",
    "ARCHITECTURE.md",
    "CHANGELOG.md",
    "docs",
    "monitoring",
];

#[derive(clap::Args)]
pub struct Dist {
    /// Where the archive and the crates go [default: target/dist]
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
    /// Pack this `freshet` instead of making a release build
    #[arg(long, value_name = "FILE")]
    bin: Option<PathBuf>,
    /// Outside the checkout, serve a miss, a hit and a purge from the archive and, unless --bin is
    /// given, from `cargo install` of the last commit and of the crates
    #[arg(long)]
    verify: bool,
}

impl Dist {
    pub fn run(self) -> Result<()> {
        let out = self.out.unwrap_or_else(|| worker::target_folder().join("dist"));
        let out = std::path::absolute(out)?;
        fs::create_dir_all(&out)?;
        let name =
            format!("freshet-{VERSION}-{}", command("rustc").arg("--print=host-tuple").read()?);
        let archive = out.join(format!("{name}.tar.gz"));
        pack(&Origin::given_or_built(self.bin.as_deref())?, &name, &archive)?;
        let crates = package(&out)?;
        std::iter::once(&archive).chain(&crates).for_each(|file| println!("{}", file.display()));
        if !self.verify {
            return Ok(());
        }

        let outside = tempfile::Builder::new().prefix("freshet-dist-").tempdir()?;
        let outside = outside.path();
        unpack(&archive, outside)?;
        let mut programs = vec![("the archive", outside.join(&name).join("freshet"))];
        if self.bin.is_none() {
            programs.push(("the git install", install::from_git(outside)?));
            programs.push(("the packaged crates", install::from_crates(&crates, outside)?));
        }
        process::catch_interrupts()?;
        trial::run(&programs, &outside.join(&name).join("worker"), outside)
    }
}

fn pack(program: &Path, name: &str, archive: &Path) -> Result<()> {
    let bundle = worker::bundle()?;
    step("Packing the archive");
    let staging = tempfile::tempdir()?;
    let folder = staging.path().join(name);
    fs::create_dir_all(folder.join("worker"))?;
    fs::copy(program, folder.join("freshet"))?;
    let copy = |files: Vec<PathBuf>, to: &Path| command("cp").arg("-R").args(files).arg(to).run();
    copy(
        [worker::modules(&bundle)?, vec![bundle.join("wrangler.toml")]].concat(),
        &folder.join("worker"),
    )?;
    copy(
        PAPERS.iter().map(|paper| root().join(paper)).filter(|paper| paper.exists()).collect(),
        &folder,
    )?;
    command("tar").current_dir(staging.path()).arg("-czf").arg(archive).arg(name).run()
}

fn unpack(archive: &Path, folder: &Path) -> Result<()> {
    command("tar").current_dir(folder).arg("-xzf").arg(archive).run()
}

/// The files that `cargo publish` would upload. Installing them is a better check than its own,
/// which would build every dependency once more.
fn package(out: &Path) -> Result<Vec<PathBuf>> {
    step("Packaging the crates");
    let mut package = command("cargo");
    package.args(["package", "--quiet", "--locked", "--no-verify", "--allow-dirty"]);
    package.args(CRATES.map(|name| format!("--package={name}"))).run()?;
    let collect = |name: &&str| {
        let file = format!("{name}-{VERSION}.crate");
        fs::copy(worker::target_folder().join("package").join(&file), out.join(&file))?;
        Ok(out.join(file))
    };
    CRATES.iter().map(collect).collect()
}
