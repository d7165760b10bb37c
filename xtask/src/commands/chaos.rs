//! `cargo xtask chaos`.

#[derive(clap::Args)]
pub struct Chaos {}

impl Chaos {
    pub fn run(self) -> anyhow::Result<()> {
        anyhow::bail!("not built yet")
    }
}
