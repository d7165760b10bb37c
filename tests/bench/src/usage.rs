//! What a server's processes have used, from Linux's `/proc`.

use std::fs::read_to_string;
use std::time::Duration;

use xtask::process::{Process, status_kilobytes};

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
        let stats =
            self.0.iter().filter_map(|pid| read_to_string(format!("/proc/{pid}/stat")).ok());
        CLOCK_TICK * stats.map(user_and_system).sum::<u32>()
    }

    pub fn peak_megabytes(&self) -> f64 {
        self.megabytes("VmHWM:")
    }

    pub fn resident_megabytes(&self) -> f64 {
        self.megabytes("VmRSS:")
    }

    fn megabytes(&self, label: &str) -> f64 {
        self.0.iter().filter_map(|&pid| status_kilobytes(pid, label)).sum::<u64>() as f64 / 1024.0
    }
}
