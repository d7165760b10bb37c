//! `cargo xtask mutants`: shows that the simulation can fail. The bugs are planted in a copy of
//! the source, so the product needs no switch for them.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use xtask::root;
use xtask::shell::{CommandExt, command, step};
use xtask::worker::{files_under, target_folder};

/// What cargo needs to load the workspace.
const SOURCES: [&str; 8] = [
    "Cargo.toml",
    "Cargo.lock",
    "shared",
    "edge/Cargo.toml",
    "edge/src",
    "origin",
    "tests",
    "xtask",
];

struct Mutant {
    name: &'static str,
    file: &'static str,
    right: &'static str,
    wrong: &'static str,
}

const MUTANTS: [Mutant; 4] = [
    Mutant {
        name: "stamping after the read",
        file: "shared/src/read.rs",
        right: "tier.remember(&filled.entry);",
        wrong: "filled.entry.validity().advance(tier.view(View::stamp)); tier.remember(&filled.entry);",
    },
    Mutant {
        name: "trusting an aged view",
        file: "shared/src/read.rs",
        right: "view.is_current(self.started) &&",
        wrong: "view.position().is_known() &&",
    },
    Mutant {
        name: "ignoring the epoch",
        file: "shared/src/position.rs",
        right: "self.epoch == other.epoch && self.seq >= other.seq",
        wrong: "other.is_known() && self.seq >= other.seq",
    },
    Mutant {
        name: "skipping the check on a joined fill",
        file: "shared/src/read.rs",
        right: "let began_after_this_read = led || round > 0;",
        wrong: "let began_after_this_read = true; let _ = round;",
    },
];

#[derive(clap::Args)]
pub struct Mutants {
    /// How many seeds the unchanged copy must pass, and within which each mutant must be caught
    #[arg(long, default_value_t = 10_000)]
    seeds: u64,
}

impl Mutants {
    pub fn run(self) -> Result<()> {
        let tree = copy_tree()?;
        // A patch that no longer fits should be known before minutes of building.
        let mutated: Vec<String> =
            MUTANTS.iter().map(|mutant| mutant.source(&tree)).collect::<Result<_>>()?;

        step("Simulating the unchanged copy");
        if let Some(failure) = self.simulate(&tree)? {
            bail!("the unchanged copy fails:\n{failure}");
        }
        for (Mutant { name, file, .. }, source) in MUTANTS.iter().zip(mutated) {
            step(format!("Simulating a mutant: {name}"));
            let original = fs::read(tree.join(file))?;
            fs::write(tree.join(file), source)?;
            let failure = self
                .simulate(&tree)?
                .with_context(|| format!("{name} survived {} seeds", self.seeds))?;
            let violation = failure
                .lines()
                .find_map(|line| line.strip_prefix("violation: "))
                .with_context(|| format!("{name} failed, but broke no promise:\n{failure}"))?;
            println!("caught {name}: {}: {violation}", failure.lines().next().unwrap_or_default());
            fs::write(tree.join(file), original)?;
        }
        Ok(())
    }

    /// What the simulation printed, if it failed. A failure to build is an error instead.
    fn simulate(&self, tree: &Path) -> Result<Option<String>> {
        // Never the checkout's own, where cargo could take a mutant for the real build.
        let target = tree.with_file_name("target");
        command("cargo")
            .args(["build", "--quiet", "--locked", "--package", "freshet-simulation"])
            .current_dir(tree)
            .env("CARGO_TARGET_DIR", &target)
            .run()?;
        let output = command(target.join("debug/freshet-simulation"))
            .arg(format!("--seeds={}", self.seeds))
            .output()?;
        let printed =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Ok((!output.status.success()).then_some(printed))
    }
}

impl Mutant {
    fn source(&self, tree: &Path) -> Result<String> {
        let Self { name, file, right, wrong } = self;
        let source = fs::read_to_string(tree.join(file))?;
        let found = source.matches(right).count();
        ensure!(found == 1, "{name}: {file} must hold `{right}` once, but holds it {found} times");
        Ok(source.replace(right, wrong))
    }
}

fn copy_tree() -> Result<PathBuf> {
    let tree = target_folder().join("mutants/tree");
    if tree.exists() {
        fs::remove_dir_all(&tree)?;
    }
    for source in SOURCES {
        for file in files_under(&root().join(source))? {
            let copy = tree.join(file.strip_prefix(root())?);
            fs::create_dir_all(copy.parent().context("a file has a folder")?)?;
            // Unlike `fs::copy` on some systems, this dates the file now, so that cargo rebuilds
            // over the last run's mutant.
            fs::write(copy, fs::read(file)?)?;
        }
    }
    Ok(tree)
}
