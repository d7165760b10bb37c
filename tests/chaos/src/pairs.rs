//! Read your writes, in bulk: a write through one origin, and at once a read through another.

use std::fmt;

use freshet_tests::{Site, Stack};
use futures_util::future::join_all;
use serde_json::json;

const CLIENTS: u32 = 12;
/// One pair in this many first reads with no position, to show that there is a race to win.
const CONTROL_EVERY: u32 = 10;

#[derive(Debug, Default)]
pub struct Pairs {
    pub fresh: u32,
    pub stale: u32,
    pub refused: u32,
    pub controls: u32,
    pub stale_controls: u32,
}

pub async fn write_then_read(count: u32) -> Pairs {
    let stack = Stack::with_products(CLIENTS);
    let origins = [stack.origin(), stack.origin(), stack.origin()];
    let client = |number: u32| {
        // A client keeps to one reader, which so always holds the price from before the write.
        let site = |offset: usize| &*origins[(number as usize + offset) % origins.len()];
        let share = (count + number) / CLIENTS;
        pairs_on(i64::from(number) + 1, share, site(0), [site(1), site(2)])
    };
    join_all((0..CLIENTS).map(client)).await.into_iter().fold(Pairs::default(), Pairs::plus)
}

async fn pairs_on(product: i64, count: u32, reader: &Site, writers: [&Site; 2]) -> Pairs {
    let mut pairs = Pairs::default();
    for (number, writer) in (1..=count).zip(writers.iter().cycle()) {
        let price = i64::from(number);
        let write = writer.patch(product, json!({ "price": price })).await.expect(200);
        if number % CONTROL_EVERY == 0 {
            pairs.controls += 1;
            pairs.stale_controls += u32::from(reader.product(product).await.price() != price);
        }
        match reader.product(product).after(&write).await {
            read if read.status == 503 => pairs.refused += 1,
            read if read.price() == price => pairs.fresh += 1,
            _ => pairs.stale += 1,
        }
    }
    pairs
}

impl Pairs {
    fn plus(self, other: Self) -> Self {
        Self {
            fresh: self.fresh + other.fresh,
            stale: self.stale + other.stale,
            refused: self.refused + other.refused,
            controls: self.controls + other.controls,
            stale_controls: self.stale_controls + other.stale_controls,
        }
    }
}

impl fmt::Display for Pairs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { fresh, stale, refused, controls, stale_controls } = self;
        write!(
            f,
            "With the write's position, {fresh} reads were fresh, {stale} stale and {refused} \
             refused. Without it, {stale_controls} of {controls} were stale."
        )
    }
}
