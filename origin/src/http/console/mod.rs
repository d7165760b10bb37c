//! The console at `/_freshet/console`: a public page with no data in it, and its data for staff.

mod assets;
mod data;
mod readings;
mod traffic;

use axum::routing::{get, post};
use axum::{Extension, Router};

use super::App;
use traffic::Traffic;

pub fn routes(app: &'static App, has_catalog: bool) -> Router<&'static App> {
    let traffic = Extension(Traffic::record(app, has_catalog));
    Router::new()
        .route("/_freshet/console/traffic", get(data::traffic).layer(traffic))
        .route("/_freshet/console/purges", get(data::purges))
        .route("/_freshet/console/hottest", get(data::hottest))
        .route("/_freshet/console/explain", post(data::explain))
        .merge(assets::routes())
}
