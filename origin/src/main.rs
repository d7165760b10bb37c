//! The `freshet` binary.

use std::process::ExitCode;

use clap::Parser;
use freshet::{cli, logging};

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
