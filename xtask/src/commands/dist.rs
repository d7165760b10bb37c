//! `cargo xtask dist`.

#[derive(clap::Args)]
pub struct Dist {}

impl Dist {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
