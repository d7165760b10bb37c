//! What a write asks to be true of the product first (RFC 9110, section 13).

use axum::http::{HeaderMap, header};
use freshet_shared::conditional::names_etag;
use freshet_shared::time::Moment;

use super::error::ApiError;
use super::input;
use super::resources::{etag, modified_at, to_json};
use crate::catalog::products::Product;

pub struct Preconditions {
    if_match: Option<String>,
    if_none_match: Option<String>,
    if_unmodified_since: Option<Moment>,
}

impl Preconditions {
    pub fn from_headers(headers: &HeaderMap) -> Self {
        let text = |name| input::header(headers, name);
        Self {
            if_match: text(header::IF_MATCH).map(str::to_owned),
            if_none_match: text(header::IF_NONE_MATCH).map(str::to_owned),
            if_unmodified_since: text(header::IF_UNMODIFIED_SINCE).and_then(Moment::from_http_date),
        }
    }

    pub fn check(&self, product: &Product) -> Result<(), ApiError> {
        let is_named_by = |list: &str| names_etag(list, &etag(&to_json(product)));
        let why = match (&self.if_match, self.if_unmodified_since) {
            (Some(list), _) if !is_named_by(list) => {
                "the product has changed since that ETag; read it again"
            }
            (None, Some(date)) if date < modified_at(product) => {
                "the product has changed since that date; read it again"
            }
            _ if self.if_none_match.as_deref().is_some_and(is_named_by) => {
                "the product exists, and matches If-None-Match"
            }
            _ => return Ok(()),
        };
        Err(ApiError::new(412, why))
    }
}
