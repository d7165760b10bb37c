//! The edge's decisions, without a runtime.

use std::time::Duration;

use freshet_edge::policy::directives::Directives;
use freshet_edge::policy::fields::Fields;
use freshet_edge::policy::forwarding::Outgoing;
use freshet_edge::policy::range::{Portion, portion};
use freshet_edge::policy::settings::Settings;
use freshet_edge::policy::storage::{Exchange, NotStored};
use freshet_edge::policy::tags;
use freshet_edge::policy::target::Target;
use freshet_shared::tag::{Tag, TagSet};
use freshet_shared::time::Moment;
use freshet_shared::view::Stamp;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

struct Request(Target, Fields);

impl Outgoing for Request {
    fn received(&self, name: &str) -> Option<String> {
        self.1.get(name).map(str::to_owned)
    }

    fn target(&self) -> &Target {
        &self.0
    }
}

fn settings(routes: Value) -> Result<Settings, String> {
    let variables = json!({ "ORIGIN_URL": "https://api.example", "FRESHET_EDGE_TOKEN": "secret", "ROUTES": routes });
    Settings::from_json(variables).map_err(|fault| fault.to_string())
}

fn target(routes: Value, path: &str) -> Target {
    Target::new(
        format!("https://shop.example{path}"),
        &settings(routes).expect("valid routes").routes,
    )
}

fn answer(status: u16, fields: impl Into<Fields>) -> Exchange {
    Exchange { status, fields: fields.into(), sent: Moment(1_000_000), received: Moment(1_000_000) }
}

fn tag_set(path: &str, texts: &[&str]) -> Result<TagSet, NotStored> {
    Ok(texts
        .iter()
        .map(|text| Tag::verbatim((*text).to_owned()))
        .chain([Tag::of_path(path)])
        .collect::<Vec<_>>()
        .iter()
        .collect())
}

#[test]
fn path_parameters_get_the_spelling_that_a_trigger_emits() {
    let routes = json!([
        { "path": "/articles/{id:int}", "tags": ["article:{id}"] },
        { "path": "/articles/latest", "tags": ["articles"] },
        { "path": "/users/{id:uuid}/*", "tags": ["user:{id}"] },
        { "path": "/cities/{name}", "tags": ["city:{name}"] },
    ]);
    let tags_of = |path| tags::of_response(&answer(200, []), &target(routes.clone(), path), None);
    for (path, tag) in [
        ("/articles/007", "article:7"),
        ("//Articles/%37/", "article:7"),
        ("/articles/latest", "articles"),
        (
            "/users/A0EEBC999C0B4EF8BB6D6BB9BD380A11/posts/1",
            "user:a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        ),
        ("/cities/S%C3%A3o%20Paulo", "city:São Paulo"),
    ] {
        assert_eq!(tags_of(path), tag_set(path, &[tag]), "{path}");
    }
    assert_eq!(tags_of("/articles/7.json"), Err(NotStored::UntaggablePath));
}

#[test]
fn an_escaped_slash_escapes_no_tag_and_no_bypass() {
    let routes = json!([
        { "path": "/articles/{id:int}", "tags": ["article:{id}"] },
        { "path": "/files/{name}", "tags": ["file:{name}"] },
        { "path": "/account/*", "bypass": true },
    ]);
    let tags_of = |path| tags::of_response(&answer(200, []), &target(routes.clone(), path), None);
    for (path, tag) in [("/articles%2F7", "article:7"), ("/files/a%2fb", "file:a/b")] {
        assert_eq!(tags_of(path), tag_set(path, &[tag]), "{path}");
    }
    assert_eq!(tags_of("/articles%2F7.json"), Err(NotStored::UntaggablePath));
    for path in ["/account%2Fme", "/x/..%2Faccount/me"] {
        assert!(target(routes.clone(), path).plan.bypass, "{path}");
    }
}

#[test]
fn body_fields_give_a_tag_for_each_item_or_keep_the_answer_out() {
    let routes = json!([{ "path": "/stock", "tags": ["stock:{$.rows[*].shop}:{$.rows[*].item.id}", "page:{$.page}"] }]);
    let tags_of = |body: &str| {
        tags::of_response(&answer(200, []), &target(routes.clone(), "/stock"), Some(body))
    };
    let rows = r#"{"page": 1, "rows": [{"shop": "a", "item": {"id": 1}}, {"shop": "b", "item": {"id": 2}}, {"shop": "c", "item": null}]}"#;
    assert_eq!(tags_of(rows), tag_set("/stock", &["stock:a:1", "stock:b:2", "page:1"]));
    assert_eq!(tags_of(r#"{"page": 2, "rows": []}"#), tag_set("/stock", &["page:2"]));
    assert_eq!(tags_of(r#"{"rows": []}"#), Err(NotStored::MissingTagField));
    assert_eq!(tags_of("<html>"), Err(NotStored::MissingTagField));
    assert_eq!(tags_of(r#"{"page": 1.5, "rows": []}"#), Err(NotStored::MalformedTags));
}

#[test]
fn a_rule_gives_a_lifetime_but_never_overrides_a_prohibition() {
    let request =
        Request(target(json!([{ "path": "/*", "ttl": "1day" }]), "/a"), Fields::default());
    let ttl = |exchange: Exchange| {
        exchange.terms(&request, request.0.plan.lifetimes).map(|terms| terms.lifetime.ttl.as_secs())
    };
    assert_eq!(ttl(answer(200, [("cache-control", "no-cache")])), Ok(86_400));
    assert_eq!(ttl(answer(404, [])), Ok(60));
    assert_eq!(ttl(answer(302, [])), Err(NotStored::NoLifetime));
    assert_eq!(
        ttl(answer(200, [("cache-control", "private"), ("cdn-cache-control", "max-age=9")])),
        Err(NotStored::Private)
    );
    assert_eq!(ttl(answer(200, [("set-cookie", "a=b")])), Err(NotStored::SetCookie));
}

#[test]
fn ignored_parameters_and_stripped_cookies_leave_both_the_key_and_the_request() {
    let routes =
        json!([{ "path": "/*", "ignore_params": ["utm_*", "gclid"], "strip_cookies": ["_ga*"] }]);
    assert_eq!(
        target(routes.clone(), "/a?utm_source=x&page=2&gclid").key,
        target(routes.clone(), "/a?page=2").key
    );
    assert_eq!(target(routes.clone(), "/a?utm_source=x").path_and_query(), "/a");
    let cookie = |cookies| {
        Request(target(routes.clone(), "/a"), [("cookie", cookies)].into()).sent("cookie")
    };
    assert_eq!(
        (cookie("_ga=1; _ga_X=2"), cookie("_ga=1; session=2")),
        (None, Some("session=2".to_owned()))
    );
}

#[test]
fn a_bad_setting_is_named() {
    for (routes, complaint) in [
        (json!("[{"), "ROUTES must be a list of tables"),
        (json!([{ "ttl": "1h" }]), "ROUTES[0].path is not set"),
        (json!([{ "path": "/a" }, { "path": "/b", "ttl": "soon" }]), "ROUTES[1].ttl is \"soon\""),
        (json!([{ "path": "/a", "tag": ["x"] }]), "ROUTES[0].tag is not a known setting"),
        (json!([{ "path": "/a/{id:number}" }]), "ROUTES[0].path has the type \"number\""),
        (
            json!([{ "path": "/a/{id}", "tags": ["a:{slug}"] }]),
            "ROUTES[0].tags has {slug}, which is not in the path",
        ),
    ] {
        let fault = settings(routes).err().unwrap_or_default();
        assert!(fault.starts_with(complaint), "{fault}");
    }
}

const NAMES: &[&str] = &[
    "cache-control",
    "cdn-cache-control",
    "expires",
    "date",
    "age",
    "vary",
    "cache-groups",
    "xkey",
    "freshet-stamp",
];
const ODD_TEXT: &str = "(max-age|s-maxage|no-store|bytes|Thu, 18 Aug 2050 02:01:18 GMT|99999999999999999999|[-=,;\"\\\\ 0-9*{}/%$.:?&]|é|\\[\\*\\]){0,8}";

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn odd_headers_never_give_an_unbounded_life_or_a_range_outside_the_body(fields in vec((select(NAMES), ODD_TEXT), 0..5), range in ODD_TEXT, bytes in 0..20_usize) {
        let mut fields = Fields(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect());
        fields.set_if_absent("cache-control", || "max-age=1".to_owned());
        let (request, exchange) = (Request(target(json!([]), "/"), Fields::default()), answer(200, fields));
        if let (Ok(terms), Ok(tags)) = (exchange.terms(&request, Default::default()), tags::of_response(&exchange, &request.0, None)) {
            prop_assert!(terms.lifetime.ttl <= Duration::from_secs(1 << 32) && terms.born_at <= exchange.received);
            let head = exchange.into_head(terms, tags, Stamp::default(), bytes);
            if let Portion::Part(part) = portion(&head, &format!("bytes={range}"), None) {
                prop_assert!(part.start < part.end && part.end <= bytes);
            }
        }
    }

    #[test]
    fn no_store_is_heard_before_anything(rest in ODD_TEXT) {
        let header = format!("No-Store, {rest}");
        prop_assert!(Directives::from_cache_control(&header).no_store);
    }

    #[test]
    fn odd_rules_are_refused_by_name_and_odd_urls_are_forwarded_unchanged(pattern in ODD_TEXT, template in ODD_TEXT, path in ODD_TEXT) {
        match settings(json!([{ "path": format!("/{pattern}"), "tags": [format!("t:{template}")] }])) {
            Err(fault) => prop_assert!(fault.starts_with("ROUTES[0].")),
            Ok(settings) => {
                let target = Target::new(format!("https://shop.example/{path}"), &settings.routes);
                let _ = tags::of_response(&answer(200, []), &target, Some("[{}]"));
                prop_assert_eq!(target.path_and_query(), format!("/{path}"));
            }
        }
    }
}
