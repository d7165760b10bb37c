//! A shop's day: Zipf reads of products, lists and searches, with one write in a hundred.

use std::collections::HashMap;
use std::io::Write;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use freshet_tests::{MAX_LAG, Site, Stack, TOKEN, concurrently};
use xtask::bench::Options;
use xtask::services::http_url;

use crate::contest::{Figures, Side};
use crate::load::{CONNECTIONS, Traffic, drive, median};
use crate::peers::{ANY, services};
use crate::reads::number_after;
use crate::report::{Table, at_least, grouped};
use crate::shop;
use crate::wire::Reply;
use crate::workload::{scatter, zipf};

const PRODUCTS: u64 = 50_000;
const SORTS: [&str; 5] = ["id", "price", "newest", "rating", "discount"];

pub async fn run(options: &Options) -> Result<Table> {
    // Each side has its own servers, so that neither pays for the other's writes.
    let [ours, theirs] = [(); 2].map(|()| shop::durable(PRODUCTS as u32));
    theirs.psql("SELECT freshet_log.unwatch(id) FROM freshet_log.watches");
    let (mut origin, textbook) = (shop::origin(&ours, &[]), services::textbook(&theirs)?);
    let sides = [
        (Side::new("Freshet", origin.spec.port, origin.process(), ANY), &ours),
        (textbook.side("axum, cache-aside", ANY), &theirs),
    ];
    let mut entrants = sides.map(|(side, stack)| (side, Shoppers::new(stack), Vec::new()));
    for (side, shoppers, _) in &mut entrants {
        let site = Site::new(http_url(side.port));
        concurrently(CONNECTIONS, (1..=PRODUCTS as i64).map(|id| site.product(id))).await;
        drive(side.port, shoppers, options.round_length()).await?;
        shoppers.tally = Tally::default();
    }
    for _ in 0..options.rounds {
        for (side, shoppers, rounds) in &mut entrants {
            rounds.push(side.round(shoppers, options.round_length()).await?);
        }
    }

    let staleness = ["Reads", "Stale", "Stale by over 1 s", "Freshet is", "Target"];
    let mut table = Table::new(Figures::COLUMNS.into_iter().chain(staleness));
    let pairs = entrants[0].2.iter().zip(&entrants[1].2);
    let lead = median(pairs.map(|(ours, theirs)| ours.per_second / theirs.per_second));
    let verdicts = [Default::default(), [at_least(lead, 2.0), "2".to_owned()]];
    for ((_, Shoppers { tally, .. }, rounds), verdict) in entrants.iter().zip(verdicts) {
        let counts = [tally.reads, tally.stale, tally.past_the_bound].map(|n| grouped(n as f64));
        table.row(Figures::median_of(rounds).cells().into_iter().chain(counts).chain(verdict));
    }
    Ok(table)
}

struct Shoppers {
    random: Rng,
    lists: Vec<String>,
    searches: Vec<String>,
    /// Each product's acknowledged versions, and when each was.
    writes: HashMap<u64, Vec<(u64, Instant)>>,
    tally: Tally,
}

/// A read is stale if it shows a product as it was before a write that ended before the read began.
#[derive(Default)]
struct Tally {
    reads: u64,
    stale: u64,
    past_the_bound: u64,
}

enum Asked {
    Read { began: Instant },
    Write,
}

impl Shoppers {
    fn new(stack: &Stack) -> Self {
        let categories = stack.psql("SELECT DISTINCT category FROM products ORDER BY 1");
        let lists = SORTS.iter().flat_map(|sort| {
            categories.lines().map(move |category| format!("category={category}&sort={sort}"))
        });
        let searches = stack.psql(
            "SELECT DISTINCT 'q=' || replace(substring(name FROM '\\w+ \\w+$'), ' ', '+')
             FROM products WHERE name ~ '\\w+ \\w+$' ORDER BY 1 LIMIT 200",
        );
        Self {
            random: Rng::with_seed(1),
            lists: lists.collect(),
            searches: searches.lines().map(str::to_owned).collect(),
            writes: HashMap::new(),
            tally: Tally::default(),
        }
    }
}

impl Traffic for Shoppers {
    type Asked = Asked;

    fn ask(&mut self, request: &mut Vec<u8>) -> Option<Asked> {
        const HEAD: &str = "HTTP/1.1\r\nhost: shop.example";
        let random = &mut self.random;
        let id = scatter(zipf(random, PRODUCTS), PRODUCTS);
        let queries = match random.u8(..100) {
            0 => {
                let field = if random.bool() { "price" } else { "stock" };
                let patch = format!(r#"{{"{field}":{}}}"#, random.u32(100..50_000));
                let fields = format!(
                    "authorization: Bearer {TOKEN}\r\ncontent-type: application/json\r\ncontent-length: {}",
                    patch.len(),
                );
                write!(request, "PATCH /products/{id} {HEAD}\r\n{fields}\r\n\r\n{patch}").unwrap();
                return Some(Asked::Write);
            }
            1..5 => &self.searches,
            5..20 => &self.lists,
            _ => {
                write!(request, "GET /products/{id} {HEAD}\r\n\r\n").unwrap();
                return Some(Asked::Read { began: Instant::now() });
            }
        };
        let query = &queries[zipf(random, queries.len() as u64) as usize];
        write!(request, "GET /products?{query}&limit=20 {HEAD}\r\n\r\n").unwrap();
        Some(Asked::Read { began: Instant::now() })
    }

    fn check(&mut self, asked: Asked, reply: &Reply) -> Result<()> {
        ensure!(reply.status == 200, "{}", String::from_utf8_lossy(reply.body));
        let mut shown = versions(reply.body).peekable();
        let &(id, version) = shown.peek().context("an answer with no product")?;
        let Asked::Read { began } = asked else {
            self.writes.entry(id).or_default().push((version, Instant::now()));
            return Ok(());
        };
        let outdated_at = shown.filter_map(|(id, version)| {
            let writes = self.writes.get(&id)?;
            let later = writes.partition_point(|(written, _)| *written <= version);
            writes.get(later).filter(|(written, _)| *written > version).map(|(_, at)| *at)
        });
        self.tally.reads += 1;
        if let Some(at) = outdated_at.min() {
            self.tally.stale += u64::from(at < began);
            self.tally.past_the_bound += u64::from(at + MAX_LAG < began);
        }
        Ok(())
    }
}

/// The id and version of each product in an answer.
fn versions(mut json: &[u8]) -> impl Iterator<Item = (u64, u64)> {
    std::iter::from_fn(move || {
        let (id, rest) = number_after(json, br#"{"id":"#)?;
        let (version, rest) = number_after(rest, br#""version":"#)?;
        json = rest;
        Some((id, version))
    })
}
