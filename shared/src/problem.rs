//! Errors as clients see them (RFC 9457).

use serde::Serialize;

pub const CONTENT_TYPE: &str = "application/problem+json";

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub status: u16,
    pub title: &'static str,
    pub detail: String,
    /// The field or parameter at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

impl Problem {
    pub fn new(status: u16, detail: impl ToString) -> Self {
        let title =
            http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
        Self { status, title: title.unwrap_or("Error"), detail: detail.to_string(), field: None }
    }

    /// Whether the answer should carry `Retry-After`.
    pub fn is_temporary(&self) -> bool {
        self.status == 503
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}
