//! What a check found.

use serde::Serialize;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    /// A setting is missing, or something that the check needs has failed.
    Skipped,
    Warning,
    Failure,
}

#[derive(Serialize)]
pub struct Finding {
    pub level: Level,
    pub message: String,
    /// Every warning and failure has one.
    pub fix: Option<String>,
}

impl Finding {
    pub fn ok(message: impl ToString) -> Self {
        Self::new(Level::Ok, message, None)
    }

    pub fn skipped(message: impl ToString) -> Self {
        Self::new(Level::Skipped, message, None)
    }

    pub fn warning(message: impl ToString, fix: impl ToString) -> Self {
        Self::new(Level::Warning, message, Some(fix.to_string()))
    }

    pub fn failure(message: impl ToString, fix: impl ToString) -> Self {
        Self::new(Level::Failure, message, Some(fix.to_string()))
    }

    /// A message may quote a server, whose control characters a terminal would obey.
    fn new(level: Level, message: impl ToString, fix: Option<String>) -> Self {
        let plain = |text: String| text.replace(char::is_control, " ");
        Self { level, message: plain(message.to_string()), fix: fix.map(plain) }
    }
}

#[derive(Serialize)]
pub struct Checked {
    pub check: &'static str,
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Default)]
pub struct Findings(pub Vec<Checked>);

impl Findings {
    pub fn add(&mut self, check: &'static str, findings: impl IntoIterator<Item = Finding>) {
        self.0.extend(findings.into_iter().map(|finding| Checked { check, finding }));
    }

    /// Records a check that later ones build on, and returns what they need if it passed.
    pub fn require<T>(
        &mut self,
        check: &'static str,
        outcome: Result<(T, Finding), Finding>,
    ) -> Option<T> {
        let (passed, finding) = match outcome {
            Ok((passed, finding)) => (Some(passed), finding),
            Err(finding) => (None, finding),
        };
        self.add(check, [finding]);
        passed
    }

    pub fn count(&self, level: Level) -> usize {
        self.0.iter().filter(|checked| checked.finding.level == level).count()
    }
}
