//! The parts of a request, read within limits.

use std::time::Duration;

use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, header::AsHeaderName};
use bytes::Bytes;
use serde::de::DeserializeOwned;

use super::error::ApiError;
use crate::catalog::Invalid;

const MAX_BODY_BYTES: usize = 1 << 20;
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub async fn bytes(body: Body) -> Result<Bytes, ApiError> {
    let read = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
    read.map_err(|_| {
        ApiError::new(408, format!("the body did not arrive within {BODY_TIMEOUT:?}"))
    })?
    .map_err(|_| {
        ApiError::new(413, format!("the body is cut short or over {MAX_BODY_BYTES} bytes"))
    })
}

pub fn json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ApiError> {
    serde_json::from_slice(bytes)
        .map_err(|error| ApiError::new(400, format!("the body is not the expected JSON: {error}")))
}

/// A header that is not text reads as a value that matches nothing, never as absent.
pub fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("\u{fffd}"))
}

/// The `{id}` of `/products/{id}`.
pub struct ProductId(pub i64);

impl<S: Sync> FromRequestParts<S> for ProductId {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let id = parts.uri.path().split('/').nth(2).and_then(|id| id.parse().ok());
        id.map(Self).ok_or_else(|| {
            ApiError::bad_parameter(Invalid::new("id", "must be a 64-bit whole number"))
        })
    }
}
