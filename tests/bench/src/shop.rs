//! The catalogue that the reads are measured on, and Freshet with its default settings.

use std::ops::Deref;

use freshet_tests::{Node, Stack};
use xtask::services::{Origin, Workerd};
use xtask::shell::step;

/// How many large products there are, and how many pages are known by their cursors.
pub const SPECIMENS: u64 = 1000;
const LARGE_BODY_BYTES: u64 = 100_000;
pub const PAGE_SIZE: u64 = 250;

pub struct Shop {
    stack: Stack,
    /// Ordinary products have the ids up to this, and the large ones follow.
    pub products: u64,
    /// The paths of the first pages of all products.
    pub pages: Vec<String>,
}

impl Shop {
    pub async fn open(products: u32) -> Self {
        step(format!("Seeding {products} products"));
        let stack = Stack::with_products(0);
        let [count, reviews] = [products, products / 5].map(|number| number.to_string());
        stack.freshet(&["seed", "--products", &count, "--reviews", &reviews]);
        stack.psql(&format!(
            "INSERT INTO products (id, sku, name, price, description)
             SELECT {products} + n, 'LARGE-' || n, 'Manual', 9000000, left((
                 SELECT string_agg(description, ' ') FROM products WHERE id BETWEEN n AND n + 2000
             ), {LARGE_BODY_BYTES}) FROM generate_series(1, {SPECIMENS}) n"
        ));
        stack.psql("VACUUM ANALYZE");
        stack.psql("CHECKPOINT");

        let (origin, mut pages) = (stack.origin(), vec![format!("/products?limit={PAGE_SIZE}")]);
        while (pages.len() as u64) < SPECIMENS.min(u64::from(products) / PAGE_SIZE) {
            let page = origin.get(pages.last().unwrap()).await.json();
            pages.push(format!("{}&cursor={}", pages[0], page["next_cursor"].as_str().unwrap()));
        }
        Self { stack, products: products.into(), pages }
    }
}

impl Deref for Shop {
    type Target = Stack;

    fn deref(&self) -> &Stack {
        &self.stack
    }
}

/// A catalogue on a Postgres that flushes each commit as it does by default.
pub fn durable(products: u32) -> Stack {
    let mut stack = Stack::with_products(products);
    stack.psql("VACUUM ANALYZE");
    stack.postgres.spec.settings.push("fsync=on".into());
    stack.postgres.restart();
    stack.psql("CHECKPOINT");
    stack
}

/// An origin that starts cold, with none of the tests' own settings.
pub fn origin(stack: &Stack, variables: &[(&str, &str)]) -> Node<Origin> {
    stack.redis_command::<()>(&["FLUSHALL"]);
    stack.psql("TRUNCATE freshet_log.popularity");
    let spec = stack.default_origin_spec();
    stack.serve(variables.iter().fold(spec, |spec, (name, value)| spec.with(name, value)))
}

pub fn edge(stack: &Stack, origin: &Node<Origin>, variables: &[(&str, &str)]) -> Node<Workerd> {
    let spec = stack.default_edge_spec(&origin.url);
    stack.workerd(variables.iter().fold(spec, |spec, (name, value)| spec.with(name, *value)))
}
