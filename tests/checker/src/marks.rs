//! What `Cache-Status` admits about an answer.

#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    /// A negative `ttl`.
    pub stale: bool,
    /// `detail=unverified`.
    pub unverified: bool,
}

impl Marks {
    /// A mark counts from any tier, since the edge passes on what the origin admitted.
    pub fn parse(cache_status: &str) -> Self {
        let mut marks = Self::default();
        for parameter in cache_status.split([',', ';']).map(str::trim) {
            marks.stale |= parameter.starts_with("ttl=-");
            marks.unverified |= parameter == "detail=unverified";
        }
        marks
    }
}
