//! `freshet seed`.

use serde_json::json;

use super::Postgres;
use super::output::Output;
use crate::catalog;

#[derive(clap::Args)]
pub struct Seed {
    #[command(flatten)]
    postgres: Postgres,
    /// How many products to create
    #[arg(long, env = "FRESHET_SEED_PRODUCTS", default_value_t = 50_000, value_parser = clap::value_parser!(u32).range(1..), value_name = "N")]
    products: u32,
    /// How many reviews to spread over them
    #[arg(long, env = "FRESHET_SEED_REVIEWS", default_value_t = 400_000, value_name = "N")]
    reviews: u32,
    #[command(flatten)]
    output: Output,
}

impl Seed {
    pub async fn run(self) -> anyhow::Result<()> {
        let mut connection = self.postgres.connect().await?;
        catalog::ensure_installed(&mut connection).await?;
        let (products, reviews) = (self.products, self.reviews);
        if catalog::seed::seed(&mut connection, products, reviews).await? {
            let text = format!("Created {products} products and {reviews} reviews.");
            self.output.print(text, json!({ "products": products, "reviews": reviews }))
        } else {
            let text = "The catalogue already has products, so nothing was added.";
            self.output.print(text, json!({ "products": 0, "reviews": 0 }))
        }
    }
}
