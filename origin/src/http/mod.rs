//! The HTTP interface: routes, and the thin handlers that join the catalogue, the cache and the log.

mod answer;
mod auth;
mod changes;
mod console;
mod error;
mod input;
mod openapi;
mod operations;
mod reads;
mod resources;
pub mod server;
mod targets;
mod writes;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderName, HeaderValue, header};
use axum::routing::{get, post};
use freshet_shared::header::{
    CACHE_STATUS, CHECK_PATH, HEALTH_PATH, LOG_PATH, POSITION, PURGE_PATH,
};
use metrics_exporter_prometheus::PrometheusHandle;
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

pub use auth::Secrets;
pub use reads::fill;

use crate::cache::Cache;
use crate::database::Pool;
use crate::purge_log::Log;
use crate::warming::Popularity;
use error::ApiError;

pub struct App {
    pub log: Arc<Log>,
    pub cache: Arc<Cache>,
    /// Apart from the cache's pool, so that a flood of misses cannot starve writes.
    pub writers: Pool,
    pub secrets: Secrets,
    pub popularity: Arc<Popularity>,
    pub metrics: PrometheusHandle,
}

/// The app lives as long as the process, so requests share it without counting references.
type State = axum::extract::State<&'static App>;

pub fn router(app: &'static App, has_catalog: bool, cors_origins: Vec<HeaderValue>) -> Router {
    let mut router = Router::new()
        .route(HEALTH_PATH, get(operations::health))
        .route("/_freshet/ready", get(operations::ready))
        .route("/_freshet/metrics", get(operations::metrics))
        .route(LOG_PATH, get(operations::poll))
        .route(CHECK_PATH, post(operations::check))
        .route(PURGE_PATH, post(operations::purge))
        .merge(console::routes());
    if has_catalog {
        let product =
            get(reads::product).put(changes::replace).patch(changes::patch).delete(changes::delete);
        router = router
            .route("/products", get(reads::list).post(changes::create))
            .route("/products/{id}", product)
            .route("/products/{id}/stock", post(changes::adjust_stock))
            .route("/products/{id}/reviews", get(reads::reviews).post(changes::add_review))
            .route("/categories", get(reads::categories))
            .merge(openapi::routes());
    }
    let router = router
        .fallback(async || ApiError::new(404, "there is nothing at this path"))
        .method_not_allowed_fallback(async || {
            ApiError::new(405, "this path does not take that method")
        })
        .with_state(app);
    if cors_origins.is_empty() { router } else { router.layer(cors(cors_origins)) }
}

fn cors(origins: Vec<HeaderValue>) -> CorsLayer {
    let allowed = if origins.iter().any(|origin| origin == "*") {
        AllowOrigin::any()
    } else {
        AllowOrigin::list(origins)
    };
    let exposed = [
        HeaderName::from_static(CACHE_STATUS),
        HeaderName::from_static(POSITION),
        header::ETAG,
        header::AGE,
        header::LOCATION,
    ];
    CorsLayer::new()
        .allow_origin(allowed)
        .allow_methods(AllowMethods::mirror_request())
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(exposed)
}
