//! Servers that run until they are dropped.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use nix::sys::signal::Signal;
use nix::sys::signal::kill;
use nix::unistd::Pid;

use crate::shell::{CommandExt, command};

const START_TIMEOUT: Duration = Duration::from_secs(120);
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
const CHECK_INTERVAL: Duration = Duration::from_millis(10);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Turns Ctrl-C and SIGTERM into a flag, so that the servers are stopped in order.
pub fn catch_interrupts() -> Result<()> {
    Ok(ctrlc::set_handler(|| INTERRUPTED.store(true, Relaxed))?)
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts a server with its output in `log`, and waits until it `is_ready`.
    pub fn start(
        name: &str,
        command: &mut Command,
        log: &Path,
        is_ready: impl Fn() -> bool,
    ) -> Result<Self> {
        let output = File::options().create(true).append(true).open(log)?;
        let child = command
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()
            .with_context(|| format!("cannot start {name}"))?;
        let mut process = Self { name: name.to_owned(), child, log: log.to_owned() };
        let deadline = Instant::now() + START_TIMEOUT;
        while !is_ready() {
            ensure!(!is_interrupted(), "interrupted");
            if process.has_exited() || Instant::now() > deadline {
                bail!(
                    "{name} did not start. The end of {}:\n{}",
                    log.display(),
                    process.last_output()
                );
            }
            sleep(CHECK_INTERVAL);
        }
        Ok(process)
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_exited(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn last_output(&self) -> String {
        let output = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<&str> = output.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }

    /// This process and its descendants, parents first.
    pub fn family(&self) -> Vec<i32> {
        let table =
            command("ps").args(["-A", "-o", "pid=", "-o", "ppid="]).read().unwrap_or_default();
        let numbers: Vec<i32> =
            table.split_whitespace().filter_map(|number| number.parse().ok()).collect();
        let mut family = vec![self.child.id().cast_signed()];
        let mut next = 0;
        while let Some(&parent) = family.get(next) {
            family.extend(
                numbers
                    .as_chunks()
                    .0
                    .iter()
                    .filter(|[_, its_parent]| *its_parent == parent)
                    .map(|[child, _]| child),
            );
            next += 1;
        }
        family
    }

    /// The peak resident memory of its last descendant, which is the server where a launcher runs
    /// one. Only Linux keeps a peak; elsewhere this is the present size.
    pub fn peak_kilobytes(&self) -> u64 {
        let pid = self.family().pop().unwrap_or_default();
        let present = || command("ps").args(["-o", "rss=", "-p", &pid.to_string()]).read().ok();
        status_kilobytes(pid, "VmHWM:").or_else(|| present()?.parse().ok()).unwrap_or(0)
    }

    /// Signals this process alone.
    pub fn signal(&mut self, signal: Signal) {
        if !self.has_exited() {
            send(self.child.id().cast_signed(), signal);
        }
    }

    pub fn signal_family(&mut self, signal: Signal) {
        if !self.has_exited() {
            self.family().into_iter().for_each(|pid| send(pid, signal));
        }
    }

    /// Ends it with no chance to clean up.
    pub fn crash(&mut self) {
        // Stopped first, so that no member reacts to another's death.
        self.signal_family(Signal::SIGSTOP);
        self.signal_family(Signal::SIGKILL);
        let _ = self.child.wait();
    }

    /// Says whether it ended by itself in time.
    pub fn wait(&mut self) -> bool {
        stops(|| self.has_exited())
    }
}

/// Gives something the time to stop, and says whether it has.
pub fn stops(mut has_stopped: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + STOP_TIMEOUT;
    while !has_stopped() && Instant::now() < deadline {
        sleep(CHECK_INTERVAL);
    }
    has_stopped()
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal_family(Signal::SIGCONT);
        self.signal(Signal::SIGINT);
        if !self.wait() {
            self.crash();
        }
    }
}

/// One of the sizes in Linux's status of a process.
pub fn status_kilobytes(pid: i32, label: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

pub fn send(pid: i32, signal: Signal) {
    let _ = kill(Pid::from_raw(pid), signal);
}

pub fn accepts_connections(port: u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok()
}

/// An HTTP client for servers on this machine.
pub fn agent() -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .proxy(None)
        .timeout_global(Some(Duration::from_secs(15)))
        .build();
    config.new_agent()
}

pub fn answers(url: &str) -> bool {
    agent().get(url).call().is_ok()
}

pub fn ensure_free(port: u16, purpose: &str) -> Result<()> {
    let busy = || {
        format!("port {port}, which {purpose} needs, is in use; `lsof -i :{port}` shows by what")
    };
    TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(drop).with_context(busy)
}

/// A port below the range that outgoing connections draw from, so it stays free across a restart.
pub fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU32> =
        LazyLock::new(|| AtomicU32::new(getrandom::u32().unwrap_or(0)));
    loop {
        let port = 12_000 + (NEXT.fetch_add(1, Relaxed) % 20_000) as u16;
        if ensure_free(port, "a server").is_ok() {
            return port;
        }
    }
}
