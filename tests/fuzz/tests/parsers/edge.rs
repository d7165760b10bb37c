//! What the edge reads from origins, clients, its neighbours and its own settings.

use std::time::Duration;

use freshet_edge::policy::directives::Directives;
use freshet_edge::policy::following::segment::Segment;
use freshet_edge::policy::range::{Portion, portion};
use freshet_edge::policy::routes::Routes;
use freshet_edge::policy::storage::Exchange;
use freshet_edge::policy::tags;
use freshet_edge::policy::target::Target;
use freshet_fuzz::{config, mutated, mutated_json};
use freshet_shared::freshness::{Lifetime, Validity};
use freshet_shared::record::Head;
use freshet_shared::tag::{MAX_TAGS_PER_ENTRY, Tag, TagSet};
use freshet_shared::time::Moment;
use freshet_shared::view::Stamp;
use proptest::prelude::*;
use serde_json::{Value, json};

const LIFETIMES: &[&str] = &[
    "public, max-age=60, s-maxage=\"600\", stale-if-error=3600",
    "no-cache=\"a, \\\"b\", stale-while-revalidate=30;x=1, private=?0, tags=(a b)",
];
const URLS: &[&str] = &[
    "https://shop.example/articles/007?utm_source=a&page=2",
    "http://[::1]:8080/users/a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11/caf%C3%A9",
];

fn rules() -> Value {
    json!([
        { "path": "/articles/{id:int}", "ttl": "1day", "ignore_params": ["utm_*"],
          "tags": ["article:{id}", "line:{$.lines[*].shop:lower}/{$.lines[*].sku}", "by:{$.authors}"] },
        { "path": "/users/{id:uuid}/*", "tags": ["user:{id}"], "strip_cookies": ["_ga"] },
    ])
}

fn body() -> Value {
    json!({ "authors": [1, 2], "lines": [{ "shop": "North", "sku": "a" }, { "shop": "S", "sku": 7 }] })
}

fn routes(rules: Value) -> Result<Routes, String> {
    Routes::from_json(rules.as_array().cloned().unwrap_or_default()).map_err(|why| why.to_string())
}

fn tags_of(target: &Target, header: (&str, &str), body: Option<&str>) -> Option<TagSet> {
    let answer =
        Exchange { status: 200, fields: [header].into(), sent: Moment(0), received: Moment(0) };
    tags::of_response(&answer, target, body).ok()
}

fn times(directives: Directives) -> [Option<Duration>; 4] {
    let Directives { max_age, s_maxage, stale_while_revalidate, stale_if_error, .. } = directives;
    [max_age, s_maxage, stale_while_revalidate, stale_if_error]
}

fn entry_of(body_bytes: usize) -> Head {
    Head {
        validity: Validity::new(
            Stamp::default(),
            TagSet::default(),
            Moment(0),
            Lifetime::default(),
        ),
        status: 200,
        headers: Vec::new(),
        variant: Vec::new(),
        public: true,
        body_bytes,
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzz_directives(header in mutated(LIFETIMES)) {
        let general = Directives::from_cache_control(&header);
        let targeted = Directives::from_cdn_cache_control(&header).unwrap_or_default();
        let mut times = times(general).into_iter().chain(times(targeted)).flatten();
        prop_assert!(times.all(|time| time.as_secs() <= 1 << 31));
        prop_assert_eq!(Directives::from_cache_control(&header.to_ascii_uppercase()), general);
        let capped = Directives::from_cache_control(&format!("max-age=5, private, {header}"));
        prop_assert!(capped.private && capped.max_age <= Some(Duration::from_secs(5)));
    }

    #[test]
    fn fuzz_ranges(range in mutated(&["bytes=2-5", "bytes=-3", "bytes=4-", "bytes=0-0,5-6"]), bytes in 0..12_usize) {
        let entry = entry_of(bytes);
        if let Portion::Part(part) = portion(&entry, &range, None) {
            prop_assert!(part.start < part.end && part.end <= bytes);
            let spelled = format!("bytes={}-{}", part.start, part.end - 1);
            prop_assert_eq!(portion(&entry, &spelled, None), Portion::Part(part));
        }
        prop_assert_eq!(portion(&entry, &range, Some("\"another\"")), Portion::Whole);
    }

    #[test]
    fn fuzz_routes_and_tag_rules(rules in mutated_json(rules()), url in mutated(URLS), body in mutated_json(body())) {
        match routes(rules) {
            Err(fault) => prop_assert!(fault.starts_with("ROUTES["), "{fault}"),
            Ok(routes) => {
                let target = Target::new(url, &routes);
                if let Some(tags) = tags_of(&target, ("etag", ""), Some(&body.to_string())) {
                    prop_assert!(tags.hashes().contains(&Tag::of_path(target.path()).hash()));
                    prop_assert!(tags.hashes().len() <= 2 * (MAX_TAGS_PER_ENTRY + 1));
                }
            }
        }
    }

    #[test]
    fn fuzz_targets(url in mutated(URLS)) {
        let routes = routes(rules()).expect("valid rules");
        let target = Target::new(url.clone(), &routes);
        prop_assert_eq!([target.site(), target.path_and_query()].concat(), target.url());
        prop_assert!(target.site().starts_with(target.scheme()) && target.site().ends_with(target.host()));
        prop_assert!(url.starts_with(&[target.site(), target.path()].concat()), "only the query may change");
        prop_assert_eq!(Target::new(target.url().to_owned(), &routes).key, target.key);
    }

    #[test]
    fn fuzz_tag_headers(list in mutated(&["a b:1,c:%C3%A9", r#""a", "b:1";x=1, token"#])) {
        let target = Target::new("https://shop.example/".to_owned(), &Routes::default());
        // An answer may be refused whole, but no tag of one that is stored may be dropped.
        for (name, first) in [("surrogate-key", "kept "), ("cache-groups", "\"kept\", ")] {
            if let Some(tags) = tags_of(&target, (name, &format!("{first}{list}")), None) {
                prop_assert!(tags.hashes().contains(&Tag::parse("kept")?.hash()));
                let rest = tags_of(&target, (name, list.trim_start_matches([' ', '\t'])), None).expect("a part of a list");
                prop_assert!(rest.hashes().iter().all(|hash| tags.hashes().contains(hash)));
            }
        }
    }

    #[test]
    fn fuzz_segments(json in mutated_json(json!({ "feed": crate::shared::feed(), "complete_at": 5, "leader": 1 }))) {
        if let Some(segment) = Segment::from_json(&json.to_string()) {
            let joined = segment.clone().after(&segment);
            prop_assert_eq!(Segment::from_json(&serde_json::to_string(&joined)?), Some(segment));
        }
    }
}
