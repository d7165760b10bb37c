//! The console and the commands that look at a deployment.

mod alerts;
mod commands;
mod console;
mod doctor;
mod inspect;

use std::process::Output;

use freshet_tests::Stack;

/// Runs `freshet` with the stack's variables and these.
fn run(stack: &Stack, variables: &[(&str, &str)], arguments: &[&str]) -> Output {
    let mut command = stack.origin_spec().command(arguments);
    command.envs(variables.iter().copied()).output().unwrap()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}
