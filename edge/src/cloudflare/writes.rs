//! Writes and purges on their way through: what they invalidate, and their position.

use std::rc::Rc;
use std::time::Duration;

use freshet_shared::header::{POSITION, WAIT, waits_everywhere};
use freshet_shared::position::Position;

use super::js::{self, Headers, Response, Url};
use super::visit::Visit;
use super::{cache_api, follower, pass, reply, tracing};
use crate::policy::forwarding::Outgoing;
use crate::policy::tags::{group_path, groups};

/// A new log's, for an isolate that has never reached its own.
const USUAL_MAX_LAG: Duration = Duration::from_secs(1);
/// Within the 30 seconds that work may outlive its request.
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_secs(1), Duration::from_secs(3), Duration::from_secs(6)];

/// A request under `/_freshet/`. It may carry Freshet's secret, so it goes only to the log's node.
pub async fn operate(visit: &Visit) -> Response {
    if let Err(why) = visit.isolate.follower.log.ensure_trusted().await {
        return reply::problem(502, why);
    }
    let response =
        pass::to_server(visit, visit.isolate.settings.log_url(), "bypass", "operations").await;
    if let Some(position) = position_in(&response.headers()) {
        take_effect_here(visit, position).await;
    }
    response
}

pub async fn write(visit: &Visit) -> Response {
    let everywhere = match waits_everywhere(visit.received(WAIT).as_deref()) {
        Ok(everywhere) => everywhere,
        Err(why) => return reply::problem(400, why),
    };
    let response = pass::to_origin(visit, "method", "method").await;
    let headers = response.headers();
    if !(200..400).contains(&response.status()) {
        return response;
    }
    // A Freshet origin has purged exactly what changed, and has done any waiting.
    if let Some(position) = position_in(&headers) {
        take_effect_here(visit, position).await;
        return response;
    }

    let (follower, paths) = (&visit.isolate.follower, invalidated_paths(visit, &headers));
    let purged = follower.log.purge(paths.clone()).await;
    let purged_at = js::now();
    match purged {
        Ok(position) => {
            headers.set(POSITION, &position.to_string());
            take_effect_here(visit, position).await;
        }
        Err(why) => {
            tracing::warn(visit, &format!("cannot purge the URLs of a write yet: {why}"));
            visit.isolate.forget(&visit.target().key);
            cache_api::delete(visit, &visit.target().key).await;
            keep_trying(visit, paths);
        }
    }
    // Also if the purge of its URLs failed: the write's own triggers have purged its tags.
    if everywhere {
        js::sleep((purged_at + bound(visit).await).since(js::now())).await;
    }
    response
}

/// How long after a commit some cache may still serve the old value as fresh.
async fn bound(visit: &Visit) -> Duration {
    let view = &visit.isolate.follower.view;
    let is_known = view.borrow().position().is_known();
    let max_lag = if is_known || follower::catch_up(visit, None, true).await {
        view.borrow().log_max_lag()
    } else {
        USUAL_MAX_LAG
    };
    max_lag + visit.isolate.settings.origin_lag
}

fn position_in(headers: &Headers) -> Option<Position> {
    headers.get(POSITION)?.parse().ok()
}

/// Makes this isolate's next read see the write, even one that presents no position.
async fn take_effect_here(visit: &Visit, position: Position) {
    // The first catch-up that this joins may have begun before the write.
    for _ in 0..2 {
        if visit.isolate.follower.view.borrow().includes(position)
            || !follower::catch_up(visit, Some(position), false).await
        {
            return;
        }
    }
}

/// RFC 9111, section 4.4, and RFC 9875.
fn invalidated_paths(visit: &Visit, headers: &Headers) -> Vec<String> {
    let target = visit.target();
    let origin_host =
        Url::new("/", &visit.isolate.settings.origin_url).map(|url| url.host()).unwrap_or_default();
    let named = ["location", "content-location"]
        .into_iter()
        .filter_map(|name| Url::new(&headers.get(name)?, target.url()).ok());
    let own = named
        .filter(|url| [target.host(), &origin_host].contains(&url.host().as_str()))
        .map(|url| url.pathname());
    let groups = headers
        .get("cache-group-invalidation")
        .and_then(|header| groups(&header))
        .unwrap_or_default();
    own.chain(groups.iter().map(group_path))
        .chain([target.path().to_owned()])
        .filter(|path| path.starts_with('/'))
        .collect()
}

fn keep_trying(visit: &Visit, paths: Vec<String>) {
    let isolate = Rc::clone(&visit.isolate);
    let _ = visit.in_background(async move {
        for pause in RETRY_PAUSES {
            js::sleep(pause).await;
            if isolate.follower.log.purge(paths.clone()).await.is_ok() {
                return;
            }
        }
    });
}
