//! Reads of one workload as traffic, with every answer checked.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::ops::Range;

use anyhow::{Result, ensure};
use fastrand::Rng;
use flate2::bufread::GzDecoder;

use crate::load::Traffic;
use crate::wire::Reply;
use crate::workload::{Target, Targets};

#[derive(Clone)]
pub enum Order {
    Popular,
    PopularFor(u64),
    /// Popular ones, but each under a URL never seen before, by a parameter that the origin ignores.
    Unseen,
    Uniform(u64),
    Once(Range<u64>),
}

pub struct Reads<'a> {
    targets: Targets<'a>,
    pub order: Order,
    random: Rng,
    /// What the head of an answer says when it came the way that is being measured.
    marker: &'static str,
    /// A floor gives every request the same answer.
    pub checks_ids: bool,
    /// By a gzip trailer, which holds a checksum. Inflating every answer would slow the load.
    inflated_ids: HashMap<[u8; 8], Option<u64>>,
    answers: u64,
    marked: u64,
}

impl<'a> Reads<'a> {
    pub fn new(targets: Targets<'a>, order: Order, marker: &'static str) -> Self {
        let (random, inflated_ids) = (Rng::with_seed(1), HashMap::new());
        Self {
            targets,
            order,
            random,
            marker,
            checks_ids: true,
            inflated_ids,
            answers: 0,
            marked: 0,
        }
    }

    /// The percentage of answers with the marker, since the last call.
    pub fn take_share(&mut self) -> f64 {
        100.0 * std::mem::take(&mut self.marked) as f64 / std::mem::take(&mut self.answers) as f64
    }
}

impl Traffic for Reads<'_> {
    type Asked = u64;

    fn ask(&mut self, request: &mut Vec<u8>) -> Option<u64> {
        let target = match &mut self.order {
            Order::Popular | Order::Unseen => self.targets.popular(&mut self.random),
            Order::PopularFor(left) => {
                *left = left.checked_sub(1)?;
                self.targets.popular(&mut self.random)
            }
            Order::Uniform(count) => self.targets.nth(self.random.u64(..*count)),
            Order::Once(numbers) => self.targets.nth(numbers.next()?),
        };
        let (id, joiner) = match target {
            Target::Product(id) => write!(request, "GET /products/{id}").map(|()| (id, '?')),
            Target::Page { path, first_id } => {
                write!(request, "GET {path}").map(|()| (first_id, '&'))
            }
        }
        .unwrap();
        if matches!(self.order, Order::Unseen) {
            write!(request, "{joiner}visit={}", self.random.u64(..)).unwrap();
        }
        write!(request, " HTTP/1.1\r\nhost: shop.example\r\n{}\r\n", self.targets.headers())
            .unwrap();
        Some(id)
    }

    fn check(&mut self, id: u64, reply: &Reply) -> Result<()> {
        let found = match reply.body.last_chunk().filter(|_| reply.is_gzip) {
            Some(&trailer) => *self.inflated_ids.entry(trailer).or_insert_with(|| first_id(reply)),
            None => first_id(reply),
        };
        ensure!(
            reply.status == 200 && found.is_some_and(|found| found == id || !self.checks_ids),
            "a wrong answer for product {id}:\n{}{}",
            String::from_utf8_lossy(reply.head),
            reply.body[..reply.body.len().min(200)].escape_ascii(),
        );
        self.answers += 1;
        self.marked += u64::from(reply.says(self.marker));
        Ok(())
    }
}

fn first_id(reply: &Reply) -> Option<u64> {
    let mut start = [0; 32];
    if reply.is_gzip {
        GzDecoder::new(reply.body).read_exact(&mut start).ok()?;
    } else {
        reply.body.strip_suffix(b"}")?.read_exact(&mut start).ok()?;
    }
    number_after(&start, br#"{"id":"#).map(|(id, _)| id)
}

/// The number after the first `label` in some JSON, and what follows it.
pub fn number_after<'a>(json: &'a [u8], label: &[u8]) -> Option<(u64, &'a [u8])> {
    let rest = &json[memchr::memmem::find(json, label)? + label.len()..];
    let (digits, rest) = rest.split_at(rest.iter().position(|byte| !byte.is_ascii_digit())?);
    Some((str::from_utf8(digits).ok()?.parse().ok()?, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_product_or_page_has_an_id() {
        let id = |body: &str| {
            first_id(&Reply { status: 200, head: b"", body: body.as_bytes(), is_gzip: false })
        };
        assert_eq!(id(r#"{"id":71,"sku":"KIT-71","name":"Copper Kettle"}"#), Some(71));
        assert_eq!(id(r#"{"items":[{"id":251,"sku":"KIT-251"}],"next_cursor":null}"#), Some(251));
        assert_eq!(id(r#"{"id":71,"sku":"KIT-71","name":"Copper Ket"#), None);
        assert_eq!(id(r#"{"title":"Service Unavailable","status":503}"#), None);
    }
}
