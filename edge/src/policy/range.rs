//! `Range` requests answered from a whole stored body (RFC 9110, section 14).

use std::ops::Range;

use freshet_shared::record::Head;

use super::storage::modified_at;

#[derive(Debug, PartialEq, Eq)]
pub enum Portion {
    Whole,
    Part(Range<usize>),
    Unsatisfiable,
}

/// Several ranges, or any that cannot be read, get the whole body, which is always allowed. So does
/// a compressed body: Cloudflare asks for one whatever the client takes, and cannot inflate a part.
pub fn portion(entry: &Head, range: &str, if_range: Option<&str>) -> Portion {
    let is_same_version = if_range.is_none_or(|validator| {
        let by_etag = !validator.starts_with("W/") && entry.header("etag") == Some(validator);
        by_etag || modified_at(entry).is_some() && entry.header("last-modified") == Some(validator)
    });
    let can_be_cut = entry.status == 200 && entry.header("content-encoding").is_none();
    match bounds(range, entry.body_bytes as u64).filter(|_| can_be_cut && is_same_version) {
        None => Portion::Whole,
        Some(part) if part.is_empty() => Portion::Unsatisfiable,
        Some(part) => Portion::Part(part.start as usize..part.end as usize),
    }
}

fn bounds(range: &str, length: u64) -> Option<Range<u64>> {
    match range.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", suffix) => Some(length.saturating_sub(suffix.parse().ok()?)..length),
        (first, "") => Some(first.parse().ok()?..length),
        (first, last) => {
            let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
            (first <= last).then(|| first..length.min(last.saturating_add(1)))
        }
    }
}
