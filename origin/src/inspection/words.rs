//! `Cache-Status` in plain words.

use super::Hop;

/// Where the answer came from, such as `edge memory`, `origin redis` or `postgres`.
pub fn source(hops: &[Hop]) -> String {
    let Some(innermost) = hops.last() else { return "unknown".into() };
    match (innermost.tier(), innermost.hit) {
        (Some(tier), true) => format!("{tier} {}", innermost.detail()),
        (None, true) => innermost.cache.clone(),
        (Some("origin"), false) => "postgres".into(),
        (Some(_), false) if innermost.detail() == "error" => "edge".into(),
        (_, false) => "api".into(),
    }
}

pub fn sentence(hop: &Hop) -> String {
    let Some(tier) = hop.tier() else {
        let did = if hop.hit { "answered, and hears no purges" } else { "passed the read on" };
        return format!("Another cache, {}, {did}.", hop.cache);
    };
    let place = place(hop.detail());
    let did = if hop.detail() == "unverified" {
        "could not reach the tier behind it, and served an entry that it cannot vouch for".into()
    } else if hop.hit && hop.is_stale() {
        format!("served an expired or softly purged entry from {place}, and is refreshing it")
    } else if hop.hit {
        format!("had a fresh entry in {place}")
    } else if hop.ttl.is_none() {
        format!("stored nothing: {}", reason(hop.detail()))
    } else {
        let had = match hop.fwd.as_deref() {
            Some("stale") => "had an entry that was purged, expired or not yet checked",
            _ => "had no entry",
        };
        let asked = if hop.collapsed { "joined another read of" } else { "asked" };
        format!("{had}, and {asked} {place}")
    };
    format!("The {tier} {did}.")
}

fn place(detail: &str) -> &str {
    match detail {
        "cache-api" => "the Cache API",
        "redis" => "Redis",
        "postgres" => "Postgres",
        "origin" => "the origin",
        other => other,
    }
}

fn reason(detail: &str) -> &str {
    match detail {
        "rule" => "a route rule bypasses this path",
        "shadow" => "it is in shadow mode",
        "rollout" => "caching is not rolled out to this URL",
        "operations" => "paths under /_freshet/ are never cached",
        "url-too-long" => "the URL is too long",
        "authorization" | "credentials" => "the request has credentials",
        "status" => "answers with this status are not cached",
        "no-lifetime" => "neither the answer nor a route rule gives a lifetime",
        "no-store" => "the answer says no-store",
        "private" => "the answer says private",
        "set-cookie" => "the answer sets a cookie",
        "vary" => "the answer's Vary cannot be matched",
        "stream" => "the answer is a stream",
        "too-large" => "the body is over MAX_BODY_KB at the edge, or --max-value-kb at the origin",
        "too-many-tags" => "the answer has too many tags",
        "malformed-tags" => "one of the answer's tags is malformed",
        "missing-tag-field" => "the answer lacks a field that a route rule's tag needs",
        "untaggable-path" => "the path does not fit the types of its route rule",
        "error" => "it answered with an error of its own",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use reqwest::header::HeaderMap;

    use super::*;

    fn told(cache_status: &str) -> (String, String) {
        let mut headers = HeaderMap::new();
        headers.insert("cache-status", cache_status.parse().unwrap());
        let hops = Hop::all_in(&headers);
        (source(&hops), hops.iter().map(sentence).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn the_story_runs_from_the_client_inward() {
        let (source, story) = told(
            "freshet-origin; hit; ttl=5; detail=redis, \
             freshet-edge; fwd=uri-miss; collapsed; ttl=5; detail=origin",
        );
        assert_eq!(source, "origin redis");
        assert_eq!(
            story,
            "The edge had no entry, and joined another read of the origin. \
             The origin had a fresh entry in Redis."
        );
    }

    #[test]
    fn a_hit_further_out_hides_the_members_stored_with_it() {
        let (source, story) = told(r#"freshet-edge; hit; ttl=5; detail=memory, "Some CDN"; hit"#);
        assert_eq!(source, "Some CDN");
        assert_eq!(story, "Another cache, Some CDN, answered, and hears no purges.");
    }

    #[test]
    fn stale_and_unverified_answers_are_not_called_fresh() {
        assert!(told("freshet-edge; hit; ttl=-1; detail=memory").1.contains("refreshing"));
        assert!(told("freshet-edge; hit; ttl=-1; detail=unverified").1.contains("cannot vouch"));
    }

    #[test]
    fn a_malformed_header_tells_nothing() {
        assert_eq!(told("\"unclosed; hit"), ("unknown".into(), String::new()));
    }
}
