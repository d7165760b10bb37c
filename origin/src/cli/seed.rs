//! `freshet seed`.

use super::Postgres;
use crate::catalog;

#[derive(clap::Args)]
pub struct Seed {
    #[command(flatten)]
    postgres: Postgres,
    /// How many products to create
    #[arg(long, env = "FRESHET_SEED_PRODUCTS", default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..))]
    products: u32,
    /// How many reviews to spread over them
    #[arg(long, env = "FRESHET_SEED_REVIEWS", default_value_t = 400_000)]
    reviews: u32,
}

impl Seed {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        catalog::ensure_installed(&mut connection).await?;
        if catalog::seed::seed(&mut connection, self.products, self.reviews).await? {
            println!("Created {} products and {} reviews.", self.products, self.reviews);
        } else {
            println!("The catalogue already has products, so nothing was added.");
        }
        Ok(())
    }
}
