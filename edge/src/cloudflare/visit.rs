//! One client request.

use std::cell::OnceCell;
use std::rc::Rc;

use freshet_shared::counts::Ending;
use freshet_shared::header::REQUEST_ID;
use freshet_shared::time::Moment;
use freshet_shared::trace;
use js_sys::Promise;
use worker::worker_sys::Context;

use super::isolate::Isolate;
use super::js::{self, Headers, Request};
use crate::policy::forwarding::{FORWARDED, Outgoing};
use crate::policy::target::Target;

pub struct Visit {
    pub isolate: Rc<Isolate>,
    pub request: Request,
    pub headers: Headers,
    pub context: Context,
    pub began: Moment,
    target: Target,
    request_id: OnceCell<String>,
}

impl Visit {
    pub fn new(isolate: Rc<Isolate>, request: Request, context: Context) -> Self {
        let target = Target::new(request.url(), &isolate.settings.routes);
        let (headers, began) = (request.headers(), js::now());
        Self { isolate, request, headers, context, began, target, request_id: OnceCell::new() }
    }

    pub fn request_id(&self) -> &str {
        self.request_id.get_or_init(|| {
            let given = self.received(REQUEST_ID).or_else(|| self.received("cf-ray"));
            trace::request_id(given.as_deref(), || {
                (js_sys::Math::random() * u64::MAX as f64) as u64
            })
        })
    }

    pub fn count(&self, ending: Ending, now: Moment) {
        self.isolate.counts.borrow_mut().read(ending, now.since(self.began));
    }

    pub fn wants_websocket(&self) -> bool {
        self.received("upgrade").is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
    }

    pub fn in_background(&self, work: impl Future<Output = ()> + 'static) -> Promise {
        js::in_background(&self.context, work)
    }

    /// The client's headers for the next hop, less those `unwanted`, and with those `rewritten`
    /// as [`Outgoing::sent`] gives them.
    pub fn forwarded_headers(&self, unwanted: &[&str], rewritten: &[&str]) -> Headers {
        let headers = Headers::copy_of(&self.headers);
        headers.strip_for_next_hop(&[&["host", "forwarded"], unwanted]);
        for name in FORWARDED.iter().chain(rewritten) {
            match self.sent(name) {
                Some(value) => headers.set(name, &value),
                None => headers.delete(name),
            }
        }
        headers.set(REQUEST_ID, self.request_id());
        headers
    }
}

impl Outgoing for Visit {
    fn received(&self, name: &str) -> Option<String> {
        self.headers.get(name)
    }

    fn target(&self) -> &Target {
        &self.target
    }
}
