//! One read of the catalogue: through the cache or around it, counted, and now and then audited.

use std::sync::Arc;
use std::time::Instant;

use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use freshet_shared::cache_status::Outcome;
use freshet_shared::counts::Ending;
use freshet_shared::header::MIN_POSITION;
use freshet_shared::read::{Read, Refusal, Served};
use freshet_shared::rollout::Treatment;
use freshet_shared::time::Moment;

use super::error::ApiError;
use super::resources::{ProductsById, Resource};
use super::{App, answer, input};
use crate::cache::{Batched, Cache, Cached, Source, Unavailable, Uncached, in_time};
use crate::catalog::{Audience, Invalid};
use crate::{clock, metrics};

type Answered = (Ending, Response);

pub async fn read(
    app: &'static App,
    resource: Resource,
    headers: &HeaderMap,
    began: Instant,
) -> Answered {
    let (ending, response) = try_read(app, resource, headers, clock::at(began))
        .await
        .unwrap_or_else(|error| (Ending::Error, error.into_response()));
    metrics::count(|counts| counts.read(ending, began.elapsed()));
    (ending, response)
}

async fn try_read(
    app: &'static App,
    resource: Resource,
    headers: &HeaderMap,
    started: Moment,
) -> Result<Answered, ApiError> {
    let presented = input::header(headers, MIN_POSITION).map(str::parse).transpose();
    let presented = presented.map_err(|why| {
        ApiError::bad_parameter(Invalid::new("Freshet-Min-Position", format!("is {why}")))
    })?;
    let read = Read { started, presented };

    // The rarer ways are boxed, which keeps the future small that every hit must move.
    if app.secrets.audience(headers)? == Audience::Staff {
        return Box::pin(for_staff(app, resource, read, headers)).await;
    }
    let treatment = app.cache.rollout().treatment(|| resource.key());
    if treatment == Treatment::Shadow {
        tokio::spawn(audited(&app.cache, resource.clone(), read));
    }
    if let Some(why) = treatment.bypass_detail() {
        let served = Box::pin(app.cache.read(Uncached(resource), read)).await?;
        return Ok((Ending::Bypass, answer::not_kept(served, read, headers, "bypass", why)));
    }

    let sampled = app.popularity.samples().then(|| resource.target());
    let served = audited(&app.cache, resource, read).await?;
    if let Some(target) = sampled.filter(|_| served.entry.status == 200) {
        app.popularity.count(target);
    }
    if matches!(served.outcome, Outcome::Forwarded { .. }) && !app.cache.keeps(&served.entry) {
        return Ok((
            served.outcome.into(),
            answer::not_kept(served, read, headers, "uri-miss", "too-large"),
        ));
    }
    Ok((served.outcome.into(), answer::cached(served, read, headers)))
}

async fn audited(
    cache: &Arc<Cache>,
    resource: Resource,
    read: Read,
) -> Result<Served<Cached>, Refusal<Unavailable>> {
    let served = through(cache, resource.clone(), read).await?;
    if cache.is_due_for_audit(&served, read.started) {
        let target = resource.target();
        cache.audit(resource, served.entry.clone(), target);
    }
    Ok(served)
}

async fn through(
    cache: &Arc<Cache>,
    resource: Resource,
    read: Read,
) -> Result<Served<Cached>, Refusal<Unavailable>> {
    match resource {
        Resource::List(query) if query.is_batch() => {
            Box::pin(cache.read(Batched(ProductsById(query)), read)).await
        }
        resource => cache.read(resource, read).await,
    }
}

/// Reads a target for the cache's sake alone, and says whether that worked. `None` if nothing is
/// cached there.
pub async fn fill(cache: &Arc<Cache>, target: String) -> Option<bool> {
    fill_for(cache, Resource::at(&target)?, cache.fresh_read()).await
}

pub async fn fill_for(cache: &Arc<Cache>, resource: Resource, read: Read) -> Option<bool> {
    if cache.rollout().treatment(|| resource.key()) == Treatment::Uncached {
        return None;
    }
    Some(through(cache, resource, read).await.is_ok())
}

async fn for_staff(
    app: &App,
    resource: Resource,
    read: Read,
    headers: &HeaderMap,
) -> Result<Answered, ApiError> {
    if let Some(position) = read.presented {
        app.cache.reach(position).await?;
    }
    let document =
        in_time(resource.load_for(Audience::Staff, app.cache.admit().await?.connection())).await?;
    Ok((Ending::Bypass, answer::private(&document, headers)))
}
