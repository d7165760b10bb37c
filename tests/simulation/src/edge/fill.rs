//! Fetching from the origin. The answer comes as headers, for the edge's own policy to read.

use std::rc::Rc;
use std::time::Duration;

use freshet_edge::policy::fields::Fields;
use freshet_edge::policy::forwarding::Outgoing;
use freshet_edge::policy::routes::{Lifetimes, Routes};
use freshet_edge::policy::storage::Exchange;
use freshet_edge::policy::target::Target;
use freshet_shared::freshness::Lifetime;
use freshet_shared::header::{CACHE_STATUS, STAMP};
use freshet_shared::position::Position;
use freshet_shared::view::Stamp;

use super::Isolate;
use crate::catalog::{Document, Key};
use crate::counters::Event;
use crate::entry::{BODY_BYTES, Entry};
use crate::node::Reply;
use crate::origin::Origin;
use crate::scenario::Backend;
use crate::world::World;

/// Shorter than the real one, so that it can pass within a run.
pub const ORIGIN_TIMEOUT: Duration = Duration::from_millis(2500);

type Response = (Fields, Document);

pub async fn from_origin(isolate: &Isolate, key: Key, stamp: Stamp) -> Option<Entry> {
    let (world, link, sent) = (&isolate.node.world, isolate.uplink(), isolate.node.clock());
    world.count(Event::OriginFetch);
    let (fields, Document { version, tags }) = match world.scenario.topology.backend {
        Backend::Freshet => {
            let origin = isolate.centre.origins.any();
            let presented = Some(stamp.position).filter(|position| position.is_known());
            let answer = freshet(Rc::clone(&origin), key, presented);
            link.call(&origin.node.host, ORIGIN_TIMEOUT, answer).await??
        }
        Backend::ThirdParty => {
            link.call(&world.outside, ORIGIN_TIMEOUT, third_party(Rc::clone(world), key)).await??
        }
    };
    let upstream_status = fields.get(CACHE_STATUS).map(Rc::from);
    let exchange = Exchange { status: 200, fields, sent, received: isolate.node.clock() };
    let terms = REQUEST.with(|request| exchange.terms(request, Lifetimes::default()));
    let terms = terms.expect("every simulated answer is storable");
    let head = exchange.into_head(terms, tags, stamp, BODY_BYTES);
    Some(Entry { upstream_status, ..Entry::new(head, version) })
}

async fn freshet(origin: Rc<Origin>, key: Key, presented: Option<Position>) -> Option<Response> {
    let Reply { entry, cache_status } = Rc::clone(&origin).read(key, presented).await?;
    let validity = &entry.head.validity;
    let age = origin.node.clock().since(validity.born_at);
    let mut fields = vec![
        cache_control(validity.lifetime),
        ("age".into(), age.as_secs().to_string()),
        (CACHE_STATUS.into(), cache_status),
    ];
    fields.extend(presented.map(|_| (STAMP.into(), validity.stamp().to_string())));
    Some((Fields(fields), Document { version: entry.version, tags: validity.tags.clone() }))
}

async fn third_party(world: Rc<World>, key: Key) -> Option<Response> {
    world.count(Event::DatabaseLoad);
    let link = world.link(world.scenario.latencies.query);
    let document = link.ask(ORIGIN_TIMEOUT, || world.postgres.borrow().query(key)).await??;
    Some((Fields(vec![cache_control(world.scenario.lifetime)]), document))
}

fn cache_control(lifetime: Lifetime) -> (String, String) {
    let directives = format!(
        "max-age={}, stale-while-revalidate={}, stale-if-error={}",
        lifetime.ttl.as_secs(),
        lifetime.stale_while_revalidate.as_secs(),
        lifetime.stale_if_error.as_secs(),
    );
    ("cache-control".into(), directives)
}

/// A request with no headers. Its URL has no bearing on the terms, so one serves for all.
struct Anonymous(Target);

thread_local! {
    static REQUEST: Anonymous =
        Anonymous(Target::new("https://shop.example/".into(), &Routes::default()));
}

impl Outgoing for Anonymous {
    fn received(&self, _: &str) -> Option<String> {
        None
    }

    fn target(&self) -> &Target {
        &self.0
    }
}
