//! Names and formats: what is written reads back, and no input panics.

use freshet_shared::conditional::names_etag;
use freshet_shared::encoding::accepts;
use freshet_shared::feed::{BadFeed, Feed};
use freshet_shared::freshness::{Lifetime, Validity};
use freshet_shared::key::Key;
use freshet_shared::position::{Epoch, Position};
use freshet_shared::purge_request::{PurgeRequest, path_of};
use freshet_shared::record::Head;
use freshet_shared::tag::{Tag, TagSet};
use freshet_shared::template::Template;
use freshet_shared::time::Moment;
use freshet_shared::view::Stamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn record(position: Position, header: &str, body: &[u8]) -> Vec<u8> {
    let tags = [Tag::everything()].iter().collect();
    let validity = Validity::new(
        Stamp { position, complete_at: Moment(1) },
        tags,
        Moment(2),
        Lifetime::default(),
    );
    let headers = vec![("etag".to_owned(), header.to_owned())];
    let head = Head {
        validity,
        status: 200,
        headers,
        variant: Vec::new(),
        public: true,
        body_bytes: body.len(),
    };
    [head.encode().unwrap_or_default(), body.to_vec()].concat()
}

fn position() -> impl Strategy<Value = Position> {
    any::<(u64, u64)>().prop_map(|(epoch, seq)| Position { epoch: Epoch(epoch), seq })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_position_reads_back(position in position()) {
        prop_assert_eq!(position.to_string().parse(), Ok(position));
    }

    #[test]
    fn different_parts_never_share_a_key(a in vec("[a:#1]{0,4}", 0..4), b in vec("[a:#1]{0,4}", 0..4)) {
        let key = |parts: &[String]| parts.iter().fold(Key::new("kind"), Key::with);
        prop_assert_eq!(key(&a) == key(&b), a == b);
    }

    #[test]
    fn a_tag_is_the_same_after_a_trip_through_a_header(text in "\\PC{1,40}") {
        let tag = Tag::parse(&text)?;
        prop_assert!(tag.encoded().bytes().all(|byte| byte.is_ascii_graphic() && !b"\",\\".contains(&byte)));
        prop_assert_eq!(Tag::parse(&tag.encoded())?.hash(), tag.hash());
    }

    #[test]
    fn a_templates_wide_tag_covers_all_that_it_spells(source in "[ab:]{0,3}(\\{x\\}[ab:]{0,2}){0,2}", value in "[ab:*]{0,3}") {
        prop_assume!(!source.is_empty());
        let template: Template = source.parse()?;
        let carried: TagSet = [template.fill(&[&value, &value])].iter().collect();
        prop_assert!(template.wide().is_everything() || carried.hashes().contains(&template.wide().hash()));
    }

    #[test]
    fn a_record_reads_back_and_a_cut_one_is_a_miss(position in position(), header in ".{0,20}", body in vec(any::<u8>(), 0..50), cut in 1..40_usize) {
        let record = record(position, &header, &body);
        let head = <Head>::decode(&record, record.len()).expect("a whole record");
        prop_assert_eq!((head.validity.stamp(), head.header("etag"), head.body_bytes), (position, Some(header.as_str()), body.len()));
        let short = &record[..record.len().saturating_sub(cut)];
        prop_assert!(<Head>::decode(short, short.len()).is_none());
    }

    #[test]
    fn a_damaged_record_never_claims_more_than_it_has(damage in vec((0..70_usize, any::<u8>()), 1..4)) {
        let mut record = record(Position::default(), "\"abc\"", &[7; 30]);
        damage.into_iter().for_each(|(place, byte)| record[place] = byte);
        if let Some(head) = <Head>::decode(&record, record.len()) {
            prop_assert_eq!(Head::body_start(&record), Some(record.len() - head.body_bytes));
        }
    }

    #[test]
    fn odd_text_is_refused_or_read_consistently(text in "([{}:/?#%\",;=*\\\\ 0-9a-fW-]|http://|gzip|é|\\x00){0,30}") {
        if let Ok(template) = text.parse::<Template>() {
            prop_assert_eq!(template.fields().count(), text.matches('{').count());
        }
        if let Ok(position) = text.parse::<Position>() {
            prop_assert_eq!(position.to_string().parse(), Ok(position));
        }
        let purge = PurgeRequest { urls: vec![text.clone()], ..PurgeRequest::default() }.to_tags();
        prop_assert_eq!(purge.is_ok(), path_of(&text).is_some());
        prop_assert!(!names_etag(&text, "\"unguessable\"") || text.trim() == "*");
        prop_assert!(!accepts(&text, "gzip") || text.contains("gzip"));
    }
}

#[test]
fn a_record_or_feed_of_another_version_is_not_used() {
    let mut record = record(Position::default(), "", b"body");
    record[0] += 1;
    assert!(<Head>::decode(&record, record.len()).is_none());

    let feed = r#"{"version":1,"position":"00000000000000ab-7","from":6,"purges":[{"seq":7,"hard":["a"]}],
                   "lineage":[],"max_lag_ms":1000,"held_ms":0,"age_ms":1,"added_later":true}"#;
    assert!(matches!(Feed::from_json(feed), Ok(Feed { from: 6, .. })));
    assert!(matches!(Feed::from_json(&feed.replace(":1,", ":2,")), Err(BadFeed::Version(2))));
}

#[test]
fn lists_of_etags_and_codings_are_read_member_by_member() {
    assert!(names_etag(r#""a,b", W/"c""#, r#""c""#) && names_etag(r#""a,b""#, r#"W/"a,b""#));
    assert!(!names_etag(r#""a,"c""#, r#""c""#));
    assert!(accepts("br, GZIP;q=0.5", "gzip") && !accepts("gzip;q=0, *", "gzip"));
}
