//! Import and export.

mod dialects;
mod faults;
mod round_trip;
mod upserts;

use std::process::Output;

use freshet_tests::Stack;

/// What `freshet import` said.
struct Import {
    succeeded: bool,
    stdout: String,
    stderr: String,
}

fn import(stack: &Stack, contents: impl AsRef<[u8]>, options: &[&str]) -> Import {
    let file = stack.scratch("products.csv");
    std::fs::write(&file, contents).unwrap();
    let mut command = stack.origin_spec().command(&["import"]);
    let Output { status, stdout, stderr } = command.arg(file).args(options).output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(matches!(status.code(), Some(0 | 1)), "{status}: {stderr}");
    Import { succeeded: status.success(), stdout: String::from_utf8(stdout).unwrap(), stderr }
}

impl Import {
    #[track_caller]
    fn counts(self, counts: &str) -> Self {
        let Self { succeeded, stdout, stderr } = &self;
        assert!(*succeeded && stdout.contains(&format!(": {counts}")), "{stdout}{stderr}");
        self
    }

    #[track_caller]
    fn warns(self, warning: &str) -> Self {
        assert!(self.stderr.contains(warning), "{}", self.stderr);
        self
    }

    #[track_caller]
    fn fails_with(self, cause: &str) -> Self {
        assert!(!self.succeeded, "{}", self.stdout);
        self.warns("nothing was imported").warns(cause)
    }

    fn position(&self) -> &str {
        self.stdout.split_once("Position: ").unwrap().1.trim()
    }
}

/// These columns of every product, a line each.
fn stored(stack: &Stack, columns: &str) -> String {
    stack.psql(&format!("SELECT {columns} FROM products ORDER BY id"))
}
