//! The `freshet` binary: the origin server and the commands that operate it.

mod cache;
mod catalog;
mod cli;
mod clock;
mod database;
mod doctor;
mod http;
mod inspection;
mod logging;
mod metrics;
mod purge_log;
mod warming;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let command = cli::Command::parse();
    logging::start(match &command {
        cli::Command::Serve(serve) => serve.log_format(),
        _ => logging::Format::Text,
    });
    match command.run().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
