//! What a server's processes have used, from Linux's `/proc`.

use std::fs::read_to_string;
use std::time::Duration;

use xtask::process::Process;

const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Usage(Vec<i32>);

impl Usage {
    /// A process with children is only their launcher, as Node is for workerd, and is left out.
    pub fn of(process: &Process) -> Self {
        let mut family = process.family();
        if family.len() > 1 {
            family.remove(0);
        }
        Self(family)
    }

    pub fn cpu(&self) -> Duration {
        let user_and_system = |stat: String| -> u32 {
            let after_name = stat.rsplit(") ").next().unwrap();
            after_name.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u32>().unwrap()).sum()
        };
        CLOCK_TICK * self.files("stat").map(user_and_system).sum::<u32>()
    }

    pub fn peak_megabytes(&self) -> f64 {
        self.megabytes("VmHWM:")
    }

    pub fn resident_megabytes(&self) -> f64 {
        self.megabytes("VmRSS:")
    }

    fn megabytes(&self, label: &str) -> f64 {
        let kilobytes = |status: String| -> Option<f64> {
            status.split_once(label)?.1.split_whitespace().next()?.parse().ok()
        };
        self.files("status").filter_map(kilobytes).sum::<f64>() / 1024.0
    }

    fn files(&self, name: &str) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(move |pid| read_to_string(format!("/proc/{pid}/{name}")).ok())
    }
}
