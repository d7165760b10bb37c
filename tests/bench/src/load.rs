//! Closed-loop load: each connection asks again as soon as its answer has been checked.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;

use crate::wire::{Connection, Reply};

pub const CONNECTIONS: usize = 32;
/// For traffic that ends by running out of requests.
pub const UNTIL_DONE: Duration = Duration::from_secs(600);

pub trait Traffic {
    type Asked;

    /// Writes the next request, unless there are no more.
    fn ask(&mut self, request: &mut Vec<u8>) -> Option<Self::Asked>;
    /// An error ends the benchmark, so that wrong answers cannot count as speed.
    fn check(&mut self, asked: Self::Asked, reply: &Reply) -> Result<()>;
}

pub struct Run {
    pub took: Duration,
    pub latencies: Timings,
}

impl Run {
    pub fn per_second(&self) -> f64 {
        self.latencies.len() as f64 / self.took.as_secs_f64()
    }
}

pub async fn drive(port: u16, traffic: &mut impl Traffic, length: Duration) -> Result<Run> {
    let connections = try_join_all((0..CONNECTIONS).map(|_| Connection::open(port))).await?;
    let (traffic, began) = (&RefCell::new(traffic), Instant::now());
    let converse = async |mut connection: Connection| {
        let (mut request, mut latencies) = (Vec::new(), Vec::new());
        loop {
            request.clear();
            let sent = Instant::now();
            let asked = (sent < began + length).then(|| traffic.borrow_mut().ask(&mut request));
            let Some(asked) = asked.flatten() else { return anyhow::Ok(latencies) };
            let reply = connection.exchange(&request).await?;
            latencies.push(sent.elapsed());
            traffic.borrow_mut().check(asked, &reply)?;
        }
    };
    let latencies = try_join_all(connections.into_iter().map(converse)).await?;
    Ok(Run { took: began.elapsed(), latencies: latencies.into_iter().flatten().collect() })
}

pub struct Timings(Vec<Duration>);

impl FromIterator<Duration> for Timings {
    fn from_iter<I: IntoIterator<Item = Duration>>(times: I) -> Self {
        let mut times = Vec::from_iter(times);
        times.sort_unstable();
        Self(times)
    }
}

impl Timings {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn percentile_millis(&self, percent: usize) -> f64 {
        let place = (self.0.len() * percent).div_ceil(100).saturating_sub(1);
        self.0[place].as_secs_f64() * 1000.0
    }
}

pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
