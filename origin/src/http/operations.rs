//! The endpoints under `/_freshet`.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request};
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use freshet_shared::feed::{Check, Poll};
use freshet_shared::header::{COUNTS, SERVICE};
use freshet_shared::purge_request::PurgeRequest;
use serde::Serialize;
use serde_json::json;

use super::error::ApiError;
use super::openapi::{PurgeBody, WriteErrors};
use super::writes::{Settle, begin, in_time};
use super::{State, input};
use crate::{metrics, purge_log};

pub fn uncached_json(value: impl Serialize) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Json(value)).into_response()
}

fn out_of_touch() -> ApiError {
    ApiError::new(503, "this node cannot reach the purge log in Postgres")
}

pub async fn health() -> Response {
    uncached_json(json!({ "service": SERVICE }))
}

/// Redis is reported but not required: without it, answers are only slower.
pub async fn ready(app: State) -> Result<Response, ApiError> {
    let is_ready = app.log.is_current();
    let (redis, redis_down) = (app.cache.has_redis(), app.cache.is_redis_down());
    is_ready
        .then(|| {
            uncached_json(json!({ "status": "ready", "redis": redis, "redis_down": redis_down }))
        })
        .ok_or_else(out_of_touch)
}

pub async fn metrics(app: State, headers: HeaderMap) -> Result<Response, ApiError> {
    app.secrets.require_staff(&headers)?;
    let headers =
        [(header::CONTENT_TYPE, metrics::CONTENT_TYPE), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, metrics::render(&app)).into_response())
}

pub async fn poll(
    app: State,
    headers: HeaderMap,
    poll: Result<Query<Poll>, QueryRejection>,
) -> Result<Response, ApiError> {
    app.secrets.role(&headers)?;
    let Query(poll) = poll.map_err(|why| ApiError::new(400, why.body_text()))?;
    let feed = app.log.poll(poll).await.ok_or_else(out_of_touch)?;
    // Only now, since an edge whose poll fails sends the same counts again.
    let counts = input::header(&headers, COUNTS).and_then(|counts| counts.parse().ok());
    metrics::note(|events| events.edge_polled(&counts.unwrap_or_default()));
    Ok(uncached_json(feed))
}

pub async fn check(app: State, request: Request) -> Result<Response, ApiError> {
    app.secrets.role(request.headers())?;
    let check: Check = input::json(&input::bytes(request.into_body()).await?)?;
    Ok(uncached_json(app.log.view(|view| view.vouch(&check))))
}

/// Purge tags, URLs or everything
#[utoipa::path(post, path = "/_freshet/purge", tag = "Cache", request_body = PurgeBody, security(("secret" = [])),
    responses((status = 200, description = "The purge is in the log", body = Object), WriteErrors))]
pub async fn purge(app: State, request: Request) -> Result<Response, ApiError> {
    let (parts, body) = request.into_parts();
    app.secrets.role(&parts.headers)?;
    let settle = Settle::from_headers(&parts.headers)?;
    let purge: PurgeRequest = input::json(&input::bytes(body).await?)?;
    if !purge.names_only_urls() {
        app.secrets.require_staff(&parts.headers)?;
    }
    let tags = purge.to_tags().map_err(|why| ApiError::new(422, why))?;
    in_time(async {
        let mut transaction = begin(&app).await?;
        purge_log::purge(&mut transaction, &tags, purge.soft).await?;
        Ok(transaction.commit().await?)
    })
    .await?;

    let mut headers = HeaderMap::new();
    let position = settle.after_commit(&app, &mut headers).await.ok_or_else(out_of_touch)?;
    Ok((headers, Json(json!({ "position": position }))).into_response())
}
