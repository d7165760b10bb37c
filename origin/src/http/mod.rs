//! The HTTP interface: routes, and the thin handlers that join the catalogue, the cache and the log.

mod answer;
mod auth;
mod changes;
mod console;
mod error;
mod front;
mod input;
mod openapi;
mod operations;
mod preconditions;
mod reads;
mod resources;
pub mod server;
mod serving;
mod targets;
mod writes;

use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderName, HeaderValue, header};
use axum::routing::{get, post};
use freshet_shared::header::{
    CACHE_STATUS, CHECK_PATH, HEALTH_PATH, LOG_PATH, POSITION, PURGE_PATH, REQUEST_ID,
};
use futures_util::FutureExt;
use tower::util::option_layer;
use tower::{Layer, service_fn};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

pub use auth::Secrets;
pub use front::Front;
pub use serving::fill;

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
}

/// The app lives as long as the process, so requests share it without counting references.
type State = axum::extract::State<&'static App>;

fn router(app: &'static App, has_catalog: bool) -> Router {
    let mut router = Router::new()
        .route(HEALTH_PATH, get(operations::health))
        .route("/_freshet/ready", get(operations::ready))
        .route("/_freshet/metrics", get(operations::metrics))
        .route(LOG_PATH, get(operations::poll))
        .route(CHECK_PATH, post(operations::check))
        .route(PURGE_PATH, post(operations::purge))
        .merge(console::routes(app, has_catalog));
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
    router
        .fallback(async || ApiError::new(404, "there is nothing at this path"))
        .method_not_allowed_fallback(async || {
            ApiError::new(405, "this path does not take that method")
        })
        .with_state(app)
}

pub fn service(front: Front, cors_origins: Vec<HeaderValue>) -> impl server::Service {
    let front: &Front = Box::leak(Box::new(front));
    let service = service_fn(move |request| front.answer(request).map(Ok));
    option_layer((!cors_origins.is_empty()).then(|| cors(cors_origins))).layer(service)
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
        HeaderName::from_static(REQUEST_ID),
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
