//! Varnish and nginx in front of Freshet's origin, so that they serve the very same answers.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use freshet_tests::Stack;
use xtask::process::{Process, answers, free_port};
use xtask::tools::debian_server;

use super::Server;

pub fn varnish(stack: &Stack, origin_port: u16) -> Result<Server> {
    let (port, config) = configure(stack, "varnish.vcl", origin_port)?;
    let mut varnish = debian_server("varnish", "varnishd")?;
    varnish.args(["-F", "-j", "none", "-T", "none", "-s", "malloc,256m"]);
    varnish.args(["-a", &format!("127.0.0.1:{port}"), "-f"]).arg(&config);
    varnish.arg("-n").arg(config.with_file_name("work"));
    // Otherwise it stores only gzip, and inflates it again for each client that cannot.
    varnish.args(["-p", "http_gzip_support=off", "-p", "http_resp_hdr_len=16k"]);
    start(stack, "Varnish", varnish, port)
}

pub fn nginx(stack: &Stack, origin_port: u16) -> Result<Server> {
    let (port, config) = configure(stack, "nginx.conf", origin_port)?;
    let mut nginx = debian_server("nginx", "nginx")?;
    nginx.args(["-e", "stderr", "-p"]).arg(config.with_file_name("")).arg("-c").arg(&config);
    start(stack, "nginx", nginx, port)
}

/// Writes the configuration into a folder that the server's user can write to.
fn configure(stack: &Stack, file: &str, origin_port: u16) -> Result<(u16, PathBuf)> {
    let (folder, port) = (stack.scratch("proxy"), free_port());
    fs::create_dir(&folder)?;
    fs::set_permissions(&folder, Permissions::from_mode(0o777))?;
    let text = fs::read_to_string(xtask::root().join("tests/bench/peers").join(file))?;
    let text = text.replace("ORIGIN_PORT", &origin_port.to_string());
    fs::write(folder.join(file), text.replace("OWN_PORT", &port.to_string()))?;
    Ok((port, folder.join(file)))
}

fn start(stack: &Stack, name: &str, mut server: Command, port: u16) -> Result<Server> {
    let is_ready = || answers(&format!("http://127.0.0.1:{port}/_freshet/ready"));
    let process = Process::start(name, &mut server, &stack.scratch("proxy.log"), is_ready)?;
    Ok(Server { port, process })
}
