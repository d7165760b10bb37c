//! The benchmark behind `cargo xtask bench`. This process is the load; every server is another.

mod chart;
mod contest;
mod load;
mod peers;
mod reads;
mod report;
mod sections;
mod shop;
mod usage;
mod wire;
mod workload;

use anyhow::Result;
use clap::Parser;
use xtask::bench::Options;

/// As in `freshet`, so that the axum peers are not handicapped.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Role {
    Run(Options),
    /// Serve as one of the axum peers
    Peer(peers::services::Peer),
}

fn main() -> Result<()> {
    match Role::parse() {
        Role::Run(options) => tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(sections::run(&options)),
        Role::Peer(peer) => tokio::runtime::Runtime::new()?.block_on(peer.serve()),
    }
}
