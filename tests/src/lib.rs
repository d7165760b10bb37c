//! The harness for tests of the whole system: real Postgres, Redis, origins and workerd, each
//! test with its own, on free ports.

mod certificate;
mod client;
mod cluster;
mod mock;
mod node;
mod proxy;
mod redis_node;
mod relays;
mod replica;
mod stack;
mod wait;

use std::sync::LazyLock;

pub use certificate::Certificate;
pub use client::{Answer, Call, Site, concurrently};
pub use cluster::Cluster;
pub use mock::{Mock, Seen, reply};
pub use node::Node;
pub use proxy::Proxy;
pub use stack::{EDGE_TOKEN, Session, Stack, TOKEN, imitates_production};
pub use wait::{MAX_LAG, eventually, past_the_bound, until_stored, until_stored_since};

/// Mocks and proxies run here, so that they keep going while a test blocks on a process.
static BACKGROUND: LazyLock<tokio::runtime::Runtime> =
    LazyLock::new(|| tokio::runtime::Runtime::new().unwrap());

fn listen() -> (tokio::net::TcpListener, u16) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let _inside = BACKGROUND.enter();
    (tokio::net::TcpListener::from_std(listener).unwrap(), port)
}
