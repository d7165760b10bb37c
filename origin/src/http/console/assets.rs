//! The page's files, built into the binary.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use crate::http::App;

/// Trusted Types make the browser itself refuse to turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
                      connect-src 'self'; base-uri 'none'; form-action 'none'; \
                      frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: &[(&str, &str, &str)] = &[
    ("", HTML, include_str!("page/index.html")),
    ("/", HTML, include_str!("page/index.html")),
    ("/icon.svg", "image/svg+xml", include_str!("page/icon.svg")),
    ("/frame.css", CSS, include_str!("page/frame.css")),
    ("/panels.css", CSS, include_str!("page/panels.css")),
    ("/main.js", SCRIPT, include_str!("page/main.js")),
    ("/api.js", SCRIPT, include_str!("page/api.js")),
    ("/chart.js", SCRIPT, include_str!("page/chart.js")),
    ("/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/flow.js", SCRIPT, include_str!("page/flow.js")),
    ("/format.js", SCRIPT, include_str!("page/format.js")),
    ("/inspector.js", SCRIPT, include_str!("page/inspector.js")),
    ("/purges.js", SCRIPT, include_str!("page/purges.js")),
    ("/summary.js", SCRIPT, include_str!("page/summary.js")),
    ("/traffic.js", SCRIPT, include_str!("page/traffic.js")),
];

pub fn routes() -> Router<&'static App> {
    FILES.iter().fold(Router::new(), |router, &(name, content_type, body)| {
        let headers = [
            (header::CONTENT_TYPE, content_type),
            (header::CONTENT_SECURITY_POLICY, POLICY),
            (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            (header::REFERRER_POLICY, "no-referrer"),
            (header::CACHE_CONTROL, "no-store"),
        ];
        let path = format!("/_freshet/console{name}");
        router.route(&path, get(move || std::future::ready((headers.clone(), body))))
    })
}
