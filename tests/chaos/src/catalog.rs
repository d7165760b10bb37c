//! Products whose every answer says which write it reflects.
//!
//! Each write has a version of its own, higher than all before. A hard write stores it as the
//! price and a soft one as the stock, so a product's version is the greater of the two.

use std::collections::BTreeSet;

use fastrand::Rng;
use freshet_checker::{Key, Version};
use freshet_tests::{Answer, Node, Stack};
use xtask::services::Postgres;

pub const PRODUCTS: Key = 40;
const BATCH: Key = 4;

/// The journal is written in the writer's transaction, so it has exactly the writes that
/// committed. A request that was stuck somewhere is refused once a later one has overtaken it.
const JOURNAL: &str = "
    CREATE TABLE journal (version bigint PRIMARY KEY);
    CREATE FUNCTION journal() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF greatest(NEW.price, NEW.stock) <= greatest(OLD.price, OLD.stock) THEN
            RAISE check_violation USING CONSTRAINT = 'versions_rise';
        END IF;
        INSERT INTO journal VALUES (greatest(NEW.price, NEW.stock));
        -- The catalogue's rules are all hard. This trigger's name comes after theirs.
        IF NEW.price = OLD.price THEN
            UPDATE freshet_log.pending SET soft = hard, hard = '{}' WHERE xid = pg_current_xact_id();
        END IF;
        RETURN NULL;
    END $$;
    CREATE TRIGGER journal AFTER UPDATE ON products FOR EACH ROW EXECUTE FUNCTION journal()";

pub fn stack() -> Stack {
    let stack = Stack::with_products(0);
    stack.psql(&format!(
        "INSERT INTO products (id, sku, name, price)
         SELECT n, 'S' || n, 'Product', 0 FROM generate_series(1, {PRODUCTS}) n; {JOURNAL}"
    ));
    stack
}

pub fn column(soft: bool) -> &'static str {
    if soft { "stock" } else { "price" }
}

/// A few products change all the time, which makes races. Most change every few seconds, so that
/// a purge that is lost is not hidden by the next.
pub fn popular(rng: &mut Rng) -> Key {
    1 + (rng.f64().powi(3) * PRODUCTS as f64) as Key
}

/// One of the paths that show a product: its own, a batch, or a filtered list.
pub fn any_path(product: Key, rng: &mut Rng) -> String {
    match rng.u8(..4) {
        0 => format!("/products?sku=S{product}"),
        1 => {
            let first = (product - 1) / BATCH * BATCH + 1;
            let ids: Vec<String> = (first..first + BATCH).map(|id| id.to_string()).collect();
            format!("/products?ids={}", ids.join(","))
        }
        _ => format!("/products/{product}"),
    }
}

/// `None` if the answer does not show the product.
pub fn version_in(answer: &Answer, product: Key) -> Option<Version> {
    let json: serde_json::Value = serde_json::from_slice(&answer.body).ok()?;
    let items = json["items"].as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
    let item = items.iter().find(|item| item["id"] == product)?;
    Some(item["price"].as_u64()?.max(item["stock"].as_u64()?))
}

/// Of each product, in order.
pub fn versions(postgres: &Node<Postgres>) -> Vec<Version> {
    numbers(postgres, "SELECT greatest(price, stock) FROM products ORDER BY id")
}

pub fn journal(postgres: &Node<Postgres>) -> BTreeSet<Version> {
    numbers(postgres, "SELECT version FROM journal")
}

fn numbers<C: FromIterator<Version>>(postgres: &Node<Postgres>, query: &str) -> C {
    postgres.psql(query).lines().map(|line| line.parse().unwrap()).collect()
}
