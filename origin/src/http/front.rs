//! What every request meets first: a short way for the catalogue's reads, and tracing.

use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::http::request::Parts;
use axum::http::{HeaderName, Method, Request};
use axum::response::Response;
use freshet_shared::audit::Sampler;
use freshet_shared::cache_status::ORIGIN;
use freshet_shared::counts::Ending;
use freshet_shared::header::{CACHE_STATUS, REQUEST_ID, SERVER_TIMING};
use freshet_shared::trace;
use hyper::body::Incoming;
use tower::ServiceExt;

use super::resources::Resource;
use super::{App, answer, input, serving};
use crate::clock;

/// An outage fails every request, and the log need not say so for each.
const ERROR_LOG_INTERVAL: Duration = Duration::from_millis(100);

pub struct Front {
    app: &'static App,
    router: Router,
    has_catalog: bool,
    logs_every_request: bool,
    errors: Sampler,
}

impl Front {
    pub fn new(app: &'static App, has_catalog: bool, logs_every_request: bool) -> Self {
        let errors = Sampler::new(ERROR_LOG_INTERVAL, clock::now() - ERROR_LOG_INTERVAL);
        let router = super::router(app, has_catalog);
        Self { app, router, has_catalog, logs_every_request, errors }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response {
        let (began, (head, body)) = (Instant::now(), request.into_parts());
        // Routing would cost a hit a tenth of its time. A malformed read is routed, to be told why.
        let mut response = match self.resource(&head) {
            Some(resource) => match serving::read(self.app, resource, &head.headers, began).await {
                (Ending::Memory, hit) if !self.logs_every_request => return hit,
                (_, response) => response,
            },
            None => {
                let request = Request::from_parts(head.clone(), Body::new(body));
                let Ok(response) = Box::pin(self.router.clone().oneshot(request)).await;
                response
            }
        };
        self.trace(&head, &mut response, began.elapsed());
        response
    }

    fn resource(&self, head: &Parts) -> Option<Resource> {
        let is_read = self.has_catalog && head.method == Method::GET;
        Resource::at(head.uri.path_and_query().filter(|_| is_read)?.as_str())
    }

    fn trace(&self, request: &Parts, response: &mut Response, took: Duration) {
        let given = input::header(&request.headers, REQUEST_ID);
        let request_id = trace::request_id(given, || fastrand::u64(..));
        let has_failed = response.status().is_server_error();
        if self.logs_every_request || (has_failed && self.errors.picks(clock::now())) {
            // The query is left out, since users put secrets there.
            tracing::info!(
                target: "freshet::request",
                request_id,
                traceparent = input::header(&request.headers, "traceparent"),
                method = request.method.as_str(),
                path = request.uri.path(),
                status = response.status().as_u16(),
                cache_status = input::header(response.headers(), CACHE_STATUS),
                millis = took.as_micros() as f64 / 1000.0,
            );
        }
        let (headers, timing) = (response.headers_mut(), trace::server_timing(ORIGIN.name, took));
        answer::insert(headers, HeaderName::from_static(SERVER_TIMING), timing);
        answer::insert(headers, HeaderName::from_static(REQUEST_ID), request_id);
    }
}
