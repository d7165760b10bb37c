//! A server that a test can stop, crash, freeze and start again.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use xtask::process::{Process, Signal};

use crate::Site;

type Start<Spec> = fn(&Spec, &Path) -> anyhow::Result<Process>;

pub struct Node<Spec> {
    /// A change takes effect at the next start.
    pub spec: Spec,
    start: Start<Spec>,
    process: Option<Process>,
    log: PathBuf,
    site: Site,
}

impl<Spec> Node<Spec> {
    pub(crate) fn launch(spec: Spec, start: Start<Spec>, url: String, log: PathBuf) -> Self {
        let mut node = Self { spec, start, process: None, log, site: Site::new(url) };
        node.start();
        node
    }

    pub fn start(&mut self) {
        self.process = Some((self.start)(&self.spec, &self.log).unwrap());
        // The old client's connections led to the old process.
        self.site = Site::new(self.site.url.clone());
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    pub fn restart(&mut self) {
        self.stop();
        self.start();
    }

    pub fn crash(&mut self) {
        self.process.take().unwrap().crash();
    }

    pub fn freeze(&mut self) {
        self.process().signal_family(Signal::SIGSTOP);
    }

    pub fn thaw(&mut self) {
        self.process().signal_family(Signal::SIGCONT);
    }

    pub fn process(&mut self) -> &mut Process {
        self.process.as_mut().expect("the server is running")
    }

    /// The most memory that the server's innermost process has held.
    pub fn peak_megabytes(&mut self) -> u64 {
        self.process().peak_kilobytes() / 1024
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }
}

impl<Spec> Deref for Node<Spec> {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl<Spec> Drop for Node<Spec> {
    fn drop(&mut self) {
        if let Some(process) = self.process.as_ref().filter(|_| std::thread::panicking()) {
            eprintln!("--- {} ---\n{}", self.log.display(), process.last_output());
        }
    }
}
