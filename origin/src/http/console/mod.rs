//! The console at `/_freshet/console`.

use axum::Router;

use super::App;

pub fn routes() -> Router<&'static App> {
    Router::new()
}
