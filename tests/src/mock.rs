//! Someone else's API, whose answers a test scripts.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::extract::Request;
use axum::http::HeaderMap;
use axum::response::Response;
use axum::serve::ListenerExt;
use tokio::task::AbortHandle;

use crate::{BACKGROUND, Site, listen};

/// A request that the mock received.
#[derive(Clone, Debug)]
pub struct Seen {
    pub method: String,
    /// With the query.
    pub path: String,
    pub headers: HeaderMap,
    /// From 1, over all paths.
    pub number: usize,
}

impl Seen {
    /// Empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

pub struct Mock {
    pub port: u16,
    site: Site,
    seen: Arc<Mutex<Vec<Seen>>>,
    server: AbortHandle,
}

impl Mock {
    pub fn new(answer: impl Fn(Seen) -> Response + Clone + Send + Sync + 'static) -> Self {
        Self::with_requests(move |seen, _| std::future::ready(answer(seen)))
    }

    /// For answers that take their time, or need the whole request.
    pub fn with_requests<F>(
        answer: impl Fn(Seen, Request) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Response> + Send + 'static,
    {
        let ((listener, port), seen) = (listen(), Arc::<Mutex<Vec<Seen>>>::default());
        let record = Arc::clone(&seen);
        let handler = move |request: Request| {
            let mut record = record.lock().unwrap();
            let (method, path) = (request.method().to_string(), request.uri().to_string());
            let seen =
                Seen { method, path, headers: request.headers().clone(), number: record.len() + 1 };
            record.push(seen.clone());
            answer(seen, request)
        };
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let server = BACKGROUND
            .spawn(axum::serve(listener, axum::Router::new().fallback(handler)).into_future());
        Self {
            port,
            site: Site::new(xtask::services::http_url(port)),
            seen,
            server: server.abort_handle(),
        }
    }

    /// Passes requests on to a real server, so that they can be counted.
    pub fn relaying(server: &Site) -> Self {
        Self::rewriting(server, |body| body)
    }

    /// The same, with each answer's text changed on the way back.
    pub fn rewriting(
        server: &Site,
        rewrite: impl Fn(String) -> String + Clone + Send + Sync + 'static,
    ) -> Self {
        let server = Site::new(server.url.clone());
        Self::with_requests(move |seen, request| {
            let (call, rewrite) = (
                server
                    .call(&seen.method, &seen.path)
                    .header("authorization", seen.header("authorization")),
                rewrite.clone(),
            );
            async move {
                let body =
                    axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap_or_default();
                match call.body(body).try_send().await {
                    Ok(answer) => reply(answer.status, &[], rewrite(answer.text().to_owned())),
                    Err(_) => reply(502, &[], ""),
                }
            }
        })
    }

    pub fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    pub fn calls(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    pub fn last(&self) -> Seen {
        self.seen().pop().expect("the mock has been called")
    }
}

impl Deref for Mock {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        self.server.abort();
    }
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response {
    let builder =
        headers.iter().fold(Response::builder().status(status), |builder, (name, value)| {
            builder.header(*name, *value)
        });
    builder.body(body.into()).unwrap()
}
