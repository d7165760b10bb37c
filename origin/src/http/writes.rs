//! What every write shares: one transaction, its idempotency key, its position, and the wait.

use std::time::Duration;

use axum::extract::{FromRequest, Request};
use axum::http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use freshet_shared::header::{POSITION, WAIT, waits_everywhere};
use freshet_shared::position::Position;
use freshet_shared::read::Read;
use freshet_shared::view::View;
use serde_json::Value;
use tokio::time::{Instant, sleep_until, timeout};

use super::changes::Change;
use super::error::{ApiError, no_such_product};
use super::preconditions::Preconditions;
use super::resources::{Resource, etag};
use super::{App, answer, input, serving};
use crate::catalog::idempotency::{self, Claim, Written};
use crate::catalog::products;
use crate::clock;
use crate::database::Lease;

const MAX_KEY_BYTES: usize = 255;
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
const POSITION_PATIENCE: Duration = Duration::from_secs(5);
const WRITE_THROUGH_PATIENCE: Duration = Duration::from_millis(50);

/// An authorized write, read in full before any transaction begins.
pub struct Write {
    app: &'static App,
    target: String,
    body: Bytes,
    preconditions: Preconditions,
    idempotency_key: Option<String>,
    settle: Settle,
}

impl FromRequest<&'static App> for Write {
    type Rejection = ApiError;

    async fn from_request(request: Request, &app: &&'static App) -> Result<Self, ApiError> {
        let (parts, body) = request.into_parts();
        app.secrets.require_staff(&parts.headers)?;
        let idempotency_key = input::header(&parts.headers, "idempotency-key").map(str::to_owned);
        if idempotency_key
            .as_ref()
            .is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES || !key.is_ascii())
        {
            return Err(ApiError::new(
                400,
                format!("Idempotency-Key must be 1 to {MAX_KEY_BYTES} ASCII characters"),
            ));
        }
        Ok(Self {
            app,
            target: format!("{} {}\n", parts.method, parts.uri.path()),
            preconditions: Preconditions::from_headers(&parts.headers),
            idempotency_key,
            settle: Settle::from_headers(&parts.headers)?,
            body: input::bytes(body).await?,
        })
    }
}

impl Write {
    pub fn json(&self) -> Result<Value, ApiError> {
        input::json(&self.body)
    }

    pub async fn run(self, change: Change) -> Result<Response, ApiError> {
        // A task of its own, so that a client who hangs up cannot stop it halfway.
        let finished = tokio::spawn(self.finish(change)).await;
        finished.map_err(|_| ApiError::new(500, "the write stopped unexpectedly"))?
    }

    async fn finish(self, change: Change) -> Result<Response, ApiError> {
        let (returns_product, creates_product) =
            (change.returns_product(), matches!(change, Change::Create(_)));
        let Written { status, body, product_id } = in_time(self.commit(change)).await?;

        let mut headers = HeaderMap::new();
        if !body.is_empty() {
            headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
        }
        if returns_product {
            answer::insert(&mut headers, header::ETAG, etag(&body));
        }
        if creates_product {
            answer::insert(&mut headers, header::LOCATION, format!("/products/{product_id}"));
        }
        if let Some(position) = self.settle.after_commit(self.app, &mut headers).await {
            // Read again, never stored from the write: a later write may share this position.
            let read = Read { started: clock::now(), presented: Some(position) };
            let filling = serving::fill_for(&self.app.cache, Resource::Product(product_id), read);
            let _ = timeout(WRITE_THROUGH_PATIENCE, filling).await;
        }
        let status = StatusCode::from_u16(status.unsigned_abs()).unwrap_or(StatusCode::OK);
        Ok((status, headers, axum::body::Body::from(body)).into_response())
    }

    async fn commit(&self, change: Change) -> Result<Written, ApiError> {
        let mut transaction = begin(self.app).await?;
        if let Some(key) = &self.idempotency_key {
            match idempotency::claim(
                &mut transaction,
                key,
                &[self.target.as_bytes(), &self.body].concat(),
            )
            .await?
            {
                Claim::New => {}
                Claim::Done(written) => return Ok(written),
                Claim::UsedForAnother => {
                    return Err(ApiError::new(
                        422,
                        "this Idempotency-Key was used for a different request",
                    ));
                }
            }
        }
        let written = match change {
            Change::Create(fields) => Change::create(&mut transaction, &fields).await?,
            Change::Edit(id, edit) => {
                let product = products::lock(&mut transaction, id)
                    .await?
                    .ok_or_else(|| no_such_product(id))?;
                self.preconditions.check(&product)?;
                edit.apply(&mut transaction, product).await?
            }
        };
        if let Some(key) = &self.idempotency_key {
            idempotency::record(&mut transaction, key, &written).await?;
        }
        transaction.commit().await?;
        Ok(written)
    }
}

pub async fn begin(app: &App) -> Result<Lease, ApiError> {
    app.writers.writer().await.map_err(|error| {
        tracing::warn!("a write could not begin: {error}");
        ApiError::new(503, "the database cannot be reached; nothing was changed")
    })
}

pub async fn in_time<T>(write: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
    let unknown = "the database did not answer, so the write may or may not have happened";
    timeout(WRITE_TIMEOUT, write).await.map_err(|_| ApiError::new(503, unknown))?
}

/// What happens between a commit and its answer.
#[derive(Clone, Copy)]
pub struct Settle {
    everywhere: bool,
}

impl Settle {
    pub fn from_headers(headers: &HeaderMap) -> Result<Self, ApiError> {
        let everywhere = waits_everywhere(input::header(headers, WAIT))
            .map_err(|why| ApiError::new(400, why))?;
        Ok(Self { everywhere })
    }

    /// Gets the commit its position. If Postgres has just gone there is none, but the commit and
    /// its purge stand, so the write is still a success.
    pub async fn after_commit(self, app: &App, headers: &mut HeaderMap) -> Option<Position> {
        let committed = Instant::now();
        let position = app.log.sync(POSITION_PATIENCE).await;
        if let Some(position) = position {
            answer::insert(headers, HeaderName::from_static(POSITION), position.to_string());
        }
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        if self.everywhere {
            sleep_until(committed + app.log.view(View::log_max_lag)).await;
        }
        position
    }
}
