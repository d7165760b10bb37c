//! What is read, and by whom.

use fastrand::Rng;
pub use xtask::bench::Workload;

use crate::shop::{PAGE_SIZE, SPECIMENS, Shop};

/// What Chrome sends with a same-site `fetch`.
const BROWSER_HEADERS: &str = "\
    sec-ch-ua-platform: \"Linux\"\r\n\
    user-agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36\r\n\
    sec-ch-ua: \"Chromium\";v=\"156\", \"Not=A?Brand\";v=\"24\"\r\n\
    sec-ch-ua-mobile: ?0\r\n\
    accept: */*\r\n\
    sec-fetch-site: same-origin\r\n\
    sec-fetch-mode: cors\r\n\
    sec-fetch-dest: empty\r\n\
    referer: https://shop.example/kitchen\r\n\
    accept-encoding: gzip, deflate, br, zstd\r\n\
    accept-language: en-GB,en;q=0.9\r\n\
    priority: u=1, i\r\n";

/// One thing to read, and the id with which its answer must begin.
pub enum Target<'a> {
    Product(u64),
    Page { path: &'a str, first_id: u64 },
}

#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub shop: &'a Shop,
    pub workload: Workload,
}

impl<'a> Targets<'a> {
    pub fn headers(self) -> &'static str {
        match self.workload {
            Workload::Browser | Workload::Page => BROWSER_HEADERS,
            Workload::Small | Workload::Large | Workload::Zipf => "",
        }
    }

    /// How many the readers of hits keep to. Every cache has room for them.
    pub fn hot(self) -> u64 {
        match self.workload {
            Workload::Small | Workload::Browser | Workload::Zipf => 1000,
            Workload::Large | Workload::Page => 100,
        }
    }

    /// How many different ones there are.
    pub fn distinct(self) -> u64 {
        match self.workload {
            Workload::Small | Workload::Browser | Workload::Zipf => self.shop.products,
            Workload::Large => SPECIMENS,
            Workload::Page => self.shop.pages.len() as u64,
        }
    }

    pub fn nth(self, number: u64) -> Target<'a> {
        let number = number % self.distinct();
        match self.workload {
            Workload::Small | Workload::Browser => Target::Product(number + 1),
            Workload::Zipf => Target::Product(scatter(number, self.shop.products)),
            Workload::Large => Target::Product(self.shop.products + number + 1),
            Workload::Page => Target::Page {
                path: &self.shop.pages[number as usize],
                first_id: number * PAGE_SIZE + 1,
            },
        }
    }

    pub fn popular(self, random: &mut Rng) -> Target<'a> {
        self.nth(match self.workload {
            Workload::Zipf => zipf(random, self.distinct()),
            _ => random.u64(..self.hot()),
        })
    }
}

/// A rank below `count`, whose chance falls as its inverse.
pub fn zipf(random: &mut Rng, count: u64) -> u64 {
    (count as f64 + 1.0).powf(random.f64()) as u64 - 1
}

/// Gives each rank an id of its own, far from its neighbours'.
pub fn scatter(rank: u64, count: u64) -> u64 {
    const PRIME: u64 = 2_654_435_761;
    (rank + 1) * PRIME % count + 1
}
