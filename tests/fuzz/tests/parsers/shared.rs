//! The formats that the origin and the edge have in common.

use std::time::Duration;

use freshet_fuzz::{config, mutated, mutated_bytes, mutated_json};
use freshet_shared::backlog::Backlog;
use freshet_shared::cache_status::{EDGE, Outcome, Place};
use freshet_shared::conditional::{Conditions, names_etag};
use freshet_shared::encoding::accepts;
use freshet_shared::feed::Feed;
use freshet_shared::freshness::{Lifetime, Validity};
use freshet_shared::position::Position;
use freshet_shared::purge_request::PurgeRequest;
use freshet_shared::record::Head;
use freshet_shared::tag::{MAX_TAG_BYTES, Tag};
use freshet_shared::template::{Part, Template};
use freshet_shared::time::Moment;
use freshet_shared::view::{Stamp, View};
use proptest::prelude::*;
use serde_json::{Value, json};

const NOW: Moment = Moment(1_800_000_000_000);
const DATES: &[&str] = &[
    "Sun, 06 Nov 1994 08:49:37 GMT",
    "Sunday, 06-Nov-94 08:49:37 GMT",
    "Sun Nov  6 08:49:37 1994",
    "Fri, 31 Dec 9999 23:59:59 GMT",
];

pub fn feed() -> Value {
    json!({
        "version": 1, "position": "00000000000000ab-7", "from": 5, "lineage": ["00000000000000aa-3"],
        "purges": [{ "seq": 6, "hard": ["product:1", "*"] }, { "seq": 7, "soft": ["product:*"] }],
        "max_lag_ms": 1000, "held_ms": 20, "age_ms": 3,
    })
}

fn record() -> Vec<u8> {
    let hour = Duration::from_secs(3600);
    let lifetime = Lifetime { ttl: hour, stale_while_revalidate: hour, stale_if_error: hour };
    let tags = [Tag::of_path("/a")].iter().collect();
    let head = Head {
        validity: Validity::new(Stamp::default(), tags, NOW, lifetime),
        status: 200,
        headers: vec![("etag".into(), "\"a\"".into())],
        variant: vec![("origin".into(), None)],
        public: true,
        body_bytes: 4,
    };
    [&head.encode().expect("a small head")[..], b"body"].concat()
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn fuzz_positions(text in mutated(&["0123456789abcdef-42", "00000000000000ab-0"])) {
        if let Ok(position) = text.parse::<Position>() {
            prop_assert_eq!(position.to_string().parse(), Ok(position));
            prop_assert!(!Position::default().includes(position));
        }
    }

    #[test]
    fn fuzz_tags(text in mutated(&["product:7", "city:São Paulo", "url:/a%2Fb", "/caf%C3%A9/1"])) {
        let of_path = Tag::of_path(&text);
        prop_assert_eq!(Tag::parse(of_path.as_str()), Ok(of_path));
        if let Ok(tag) = Tag::parse(&text) {
            let heard = Tag::verbatim(tag.encoded().into_owned());
            let hashes = |tag: &Tag| (tag.hash(), tag.family().map(|family| family.hash()));
            prop_assert_eq!(hashes(&heard), hashes(&tag));
            prop_assert!(text.len() <= MAX_TAG_BYTES && heard.as_str().is_ascii());
        }
    }

    #[test]
    fn fuzz_templates(source in mutated(&["article:{id}", "{kind}:{a}-{b}", "articles"])) {
        if let Ok(template) = source.parse::<Template>() {
            let spell = |part: &Part| match part {
                Part::Text(text) => text.clone(),
                Part::Field(name) => format!("{{{name}}}"),
            };
            prop_assert_eq!(template.parts().iter().map(spell).collect::<String>(), source);
            let (tag, wide) = (template.fill(&[&"x:y", &7]), template.wide());
            prop_assert!(wide.is_everything() || wide == tag || tag.family() == Some(wide));
        }
    }

    #[test]
    fn fuzz_feeds(answers in proptest::collection::vec(mutated_json(feed()), 1..4)) {
        let mut relay = Backlog::new(View::new(64));
        for feed in answers.iter().filter_map(|json| Feed::from_json(&json.to_string()).ok()) {
            prop_assert_eq!(&Feed::from_json(&serde_json::to_string(&feed)?)?, &feed);
            let (before, received) = (relay.view().position(), NOW + Duration::from_millis(30));
            relay.apply(feed, NOW, received);
            let (view, passed_on) = (relay.view(), relay.feed(Some(before), received, received));
            prop_assert!(view.stamp().complete_at <= received, "no feed may vouch for the future");
            prop_assert!(view.position().epoch != before.epoch || view.position().seq >= before.seq);
            prop_assert_eq!(passed_on.position, view.position());
        }
    }

    #[test]
    fn fuzz_records(bytes in mutated_bytes(record())) {
        if let Some(head) = <Head>::decode(&bytes, bytes.len()) {
            let body = &bytes[bytes.len() - head.body_bytes..];
            let again = [&head.encode().expect("it was decoded")[..], body].concat();
            prop_assert_eq!(format!("{:?}", <Head>::decode(&again, again.len())), format!("{:?}", Some(&head)));
            // Damage that still decodes gives odd times, which must be safe to compute with.
            let validity = &head.validity;
            validity.standing(&View::new(64), Position::default(), NOW);
            validity.is_due_early(NOW, || 0.0);
            validity.useful_for(NOW);
            EDGE.served(Outcome::Stale { from: Place::Store, since: validity.born_at }, validity.expires_at(), NOW);
        }
    }

    #[test]
    fn fuzz_etag_lists(list in mutated(&[r#""a", W/"b,c", "d""#, "*"])) {
        prop_assert_eq!(names_etag(&list, r#""other""#), list.trim() == "*");
        prop_assert_eq!(names_etag(&list, r#""d""#), names_etag(&list, r#"W/"d""#));
        let longer = format!(r#""first", {list}"#);
        prop_assert!(names_etag(&longer, r#""first""#));
    }

    #[test]
    fn fuzz_dates(text in mutated(DATES)) {
        let date = Moment::from_http_date(&text);
        prop_assert_eq!(date.and_then(|date| Moment::from_http_date(&date.to_http_date())), date);
        let conditions = Conditions { if_none_match: None, if_modified_since: Some(&text) };
        prop_assert_eq!(conditions.is_not_modified(None, Some(Moment(0))), date.is_some());
    }

    #[test]
    fn fuzz_accept_encoding(header in mutated(&["br;q=1.0, gzip;q=0.5, *;q=0", "gzip;q=0"])) {
        prop_assert!(!accepts(&header, "zstd"));
        prop_assert_eq!(accepts(&format!("zstd, {header}"), "gzip"), accepts(&header, "gzip"));
    }

    #[test]
    fn fuzz_purge_requests(json in mutated_json(json!({
        "tags": ["product:7", "product:*"], "urls": ["https://shop.example/a%20b?x#y", "/products/7"],
    }))) {
        if let Ok(request) = serde_json::from_value::<PurgeRequest>(json)
            && let Ok(tags) = request.to_tags()
        {
            prop_assert_eq!(tags.len(), request.tags.len() + request.urls.len());
            prop_assert!(tags.iter().all(|tag| Tag::parse(tag.as_str()).is_ok()));
            // This is all that the edge's secret may purge.
            prop_assert!(tags[request.tags.len()..].iter().all(|tag| tag.path().is_some()));
        }
    }
}
