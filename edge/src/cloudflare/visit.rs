//! One client request.

use std::rc::Rc;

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
    target: Target,
}

impl Visit {
    pub fn new(isolate: Rc<Isolate>, request: Request, context: Context) -> Self {
        let target = Target::new(request.url(), &isolate.settings.routes);
        Self { isolate, headers: request.headers(), request, context, target }
    }

    pub fn wants_websocket(&self) -> bool {
        self.received("upgrade").is_some_and(|protocol| protocol.eq_ignore_ascii_case("websocket"))
    }

    pub fn in_background(&self, work: impl Future<Output = ()> + 'static) -> Promise {
        js::in_background(&self.context, work)
    }

    /// The client's headers for the next hop, less those `unwanted`, and with those `rewritten`
    /// as [`Outgoing::sent`] gives them.
    pub fn forwarded_headers(
        &self,
        unwanted: impl Fn(&str) -> bool,
        rewritten: &[&str],
    ) -> Headers {
        let headers = self
            .headers
            .for_next_hop(|name| name == "host" || name == "forwarded" || unwanted(name));
        for name in FORWARDED.iter().chain(rewritten) {
            match self.sent(name) {
                Some(value) => headers.set(name, &value),
                None => headers.delete(name),
            }
        }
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
