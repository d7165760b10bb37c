//! `cargo xtask bench`.

#[derive(clap::Args)]
pub struct Bench {}

impl Bench {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
