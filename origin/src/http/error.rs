//! Every failure as `application/problem+json`.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use freshet_shared::problem::{self, Problem};
use freshet_shared::read::Refusal;

use crate::cache::Unavailable;
use crate::catalog::Invalid;
use crate::database::sqlstate;

#[derive(Debug)]
pub struct ApiError(Problem);

impl ApiError {
    pub fn new(status: u16, detail: impl ToString) -> Self {
        Self(Problem::new(status, detail))
    }

    pub fn of_field(status: u16, invalid: Invalid) -> Self {
        Self(Problem { field: Some(invalid.field.clone()), ..Problem::new(status, invalid) })
    }

    pub fn bad_parameter(invalid: Invalid) -> Self {
        Self::of_field(400, invalid)
    }
}

pub fn no_such_product(id: i64) -> Problem {
    Problem::new(404, format!("there is no product {id}"))
}

impl From<Problem> for ApiError {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<Invalid> for ApiError {
    fn from(invalid: Invalid) -> Self {
        Self::of_field(422, invalid)
    }
}

impl From<Unavailable> for ApiError {
    fn from(why: Unavailable) -> Self {
        Self::new(503, why)
    }
}

impl From<Refusal<Unavailable>> for ApiError {
    fn from(refusal: Refusal<Unavailable>) -> Self {
        Self::new(503, refusal)
    }
}

impl From<sqlx::Error> for ApiError {
    fn from(error: sqlx::Error) -> Self {
        let constraint = error.as_database_error().and_then(|error| error.constraint());
        match (sqlstate(&error).as_deref().and_then(|code| code.get(..2)), constraint) {
            (Some("23"), Some("products_sku_key")) => {
                Self::of_field(409, Invalid::new("sku", "belongs to another product"))
            }
            (Some("23"), Some(constraint)) => {
                Self::new(409, format!("the change breaks the constraint {constraint}"))
            }
            (Some("22"), _) => Self::new(422, "the database cannot store one of the values"),
            // A deadlock, a serialization failure or a lock timeout.
            (Some("40" | "55"), _) => {
                Self::new(503, "another transaction is changing the same rows; nothing was changed")
            }
            _ => {
                tracing::error!("a write failed: {error}");
                Self::new(503, "the database failed during the write")
            }
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.0.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
        let headers =
            [(header::CONTENT_TYPE, problem::CONTENT_TYPE), (header::CACHE_CONTROL, "no-store")];
        let mut response = (status, headers, self.0.to_json()).into_response();
        if self.0.is_temporary() {
            response.headers_mut().insert(header::RETRY_AFTER, HeaderValue::from_static("1"));
        } else if status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
