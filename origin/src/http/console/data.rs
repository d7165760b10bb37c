//! What the page asks for. Traffic needs no Postgres, so that the page outlasts an outage.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::Response;
use freshet_shared::time::millis;
use freshet_shared::view::View;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::timeout;

use super::readings;
use super::traffic::Traffic;
use crate::http::answer::header_map;
use crate::http::error::ApiError;
use crate::http::operations::uncached_json;
use crate::http::{State, input};
use crate::inspection::Inspection;
use crate::purge_log::history;

const POSITIONS_SHOWN: i32 = 40;
const TAGS_SHOWN: i32 = 6;
const TARGETS_SHOWN: u16 = 10;
const MAX_HEADERS: usize = 256;
const TIMEOUT: Duration = Duration::from_secs(5);

pub async fn traffic(
    app: State,
    Extension(traffic): Extension<Arc<Traffic>>,
    headers: HeaderMap,
) -> Result<Response, ApiError> {
    app.secrets.require_staff(&headers)?;
    Ok(uncached_json(json!({
        "version": env!("CARGO_PKG_VERSION"),
        "has_catalog": traffic.has_catalog,
        "position": app.log.view(View::position),
        "max_lag_ms": millis(app.log.view(View::max_lag)),
        "samples": traffic.samples(),
        "readings": readings::take(&app),
    })))
}

pub async fn purges(app: State, headers: HeaderMap) -> Result<Response, ApiError> {
    app.secrets.require_staff(&headers)?;
    from_postgres(async {
        history::latest(&mut *app.writers.reader().await?, POSITIONS_SHOWN, TAGS_SHOWN).await
    })
    .await
}

pub async fn hottest(app: State, headers: HeaderMap) -> Result<Response, ApiError> {
    app.secrets.require_staff(&headers)?;
    from_postgres(async {
        app.popularity.ranking(&mut *app.writers.reader().await?, TARGETS_SHOWN).await
    })
    .await
}

/// The head of an answer. The browser makes the read itself, so this server fetches nothing.
#[derive(Deserialize)]
struct Seen {
    path: String,
    status: u16,
    headers: Vec<(String, String)>,
}

pub async fn explain(app: State, request: Request) -> Result<Response, ApiError> {
    app.secrets.require_staff(request.headers())?;
    let seen: Seen = input::json(&input::bytes(request.into_body()).await?)?;
    if seen.headers.len() > MAX_HEADERS {
        return Err(ApiError::new(
            422,
            format!("an answer can have at most {MAX_HEADERS} headers"),
        ));
    }
    let mut inspection = Inspection::of(&seen.path, seen.status, &header_map(&seen.headers));
    let lookup = async { inspection.add_history(&mut *app.writers.reader().await?).await };
    // The inspection says by itself whether it has the log's part.
    let _ = timeout(TIMEOUT, lookup).await;
    Ok(uncached_json(inspection))
}

async fn from_postgres<T: Serialize>(
    query: impl Future<Output = sqlx::Result<T>>,
) -> Result<Response, ApiError> {
    match timeout(TIMEOUT, query).await {
        Ok(Ok(rows)) => Ok(uncached_json(rows)),
        Ok(Err(error)) => Err(ApiError::new(503, format!("cannot read from Postgres: {error}"))),
        Err(_) => Err(ApiError::new(503, "Postgres did not answer")),
    }
}
