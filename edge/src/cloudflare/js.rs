//! The Web APIs that the worker uses, bound so that bodies and headers can stay on the JS side.

use std::pin::pin;
use std::time::Duration;

use freshet_shared::time::Moment;
use futures_util::future::{Either, select};
use js_sys::{Array, Date, Object, Promise, Reflect, Uint8Array};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;
use worker::Delay;
use worker::worker_sys::Context;

use crate::policy::fields::{Fields, HOP_BY_HOP, members};

#[wasm_bindgen]
extern "C" {
    pub type Request;
    #[wasm_bindgen(method, getter)]
    pub fn method(this: &Request) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn url(this: &Request) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn headers(this: &Request) -> Headers;
    #[wasm_bindgen(method, getter)]
    pub fn body(this: &Request) -> JsValue;
    #[wasm_bindgen(method, catch)]
    pub async fn text(this: &Request) -> Result<js_sys::JsString, JsValue>;

    #[derive(Clone)]
    pub type Response;
    /// Throws for a body on a 204 or 304, among other things.
    #[wasm_bindgen(constructor, catch)]
    pub fn new(body: &JsValue, init: &JsValue) -> Result<Response, JsValue>;
    #[wasm_bindgen(static_method_of = Response)]
    pub fn error() -> Response;
    #[wasm_bindgen(method, getter)]
    pub fn status(this: &Response) -> u16;
    #[wasm_bindgen(method, getter)]
    pub fn headers(this: &Response) -> Headers;
    #[wasm_bindgen(method, getter)]
    pub fn body(this: &Response) -> Option<Stream>;
    #[wasm_bindgen(method, catch)]
    pub async fn bytes(this: &Response) -> Result<Uint8Array, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub async fn text(this: &Response) -> Result<js_sys::JsString, JsValue>;

    #[derive(Clone)]
    pub type Headers;
    #[wasm_bindgen(constructor)]
    pub fn new() -> Headers;
    #[wasm_bindgen(constructor)]
    pub fn copy_of(headers: &Headers) -> Headers;
    /// This and `has` are only for names known to be valid. Catching would slow every hit.
    #[wasm_bindgen(method)]
    pub fn get(this: &Headers, name: &str) -> Option<String>;
    #[wasm_bindgen(method)]
    pub fn has(this: &Headers, name: &str) -> bool;
    #[wasm_bindgen(method, catch, js_name = append)]
    fn try_append(this: &Headers, name: &str, value: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = set)]
    fn try_set(this: &Headers, name: &str, value: &str) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = delete)]
    fn try_delete(this: &Headers, name: &str) -> Result<(), JsValue>;

    #[derive(Clone)]
    pub type Blob;
    #[wasm_bindgen(constructor)]
    pub fn new(parts: &Array) -> Blob;
    #[wasm_bindgen(method, getter)]
    pub fn size(this: &Blob) -> usize;
    #[wasm_bindgen(method)]
    pub fn slice(this: &Blob, start: usize, end: usize) -> Blob;
    #[wasm_bindgen(method, catch)]
    pub async fn text(this: &Blob) -> Result<js_sys::JsString, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub async fn bytes(this: &Blob) -> Result<Uint8Array, JsValue>;

    #[wasm_bindgen(js_name = ReadableStream)]
    pub type Stream;
    #[wasm_bindgen(method)]
    pub fn cancel(this: &Stream) -> Promise;

    pub type AbortController;
    #[wasm_bindgen(constructor)]
    pub fn new() -> AbortController;
    #[wasm_bindgen(method, getter)]
    pub fn signal(this: &AbortController) -> JsValue;
    #[wasm_bindgen(method)]
    pub fn abort(this: &AbortController);

    #[wasm_bindgen(js_name = URL)]
    pub type Url;
    #[wasm_bindgen(constructor, catch, js_class = URL)]
    pub fn new(reference: &str, base: &str) -> Result<Url, JsValue>;
    #[wasm_bindgen(method, getter)]
    pub fn host(this: &Url) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn pathname(this: &Url) -> String;

    #[wasm_bindgen(catch, js_name = fetch)]
    async fn global_fetch(url: &str, init: &JsValue) -> Result<Response, JsValue>;
}

/// A name or value that the runtime refuses cannot have come from it, so these ignore the refusal.
impl Headers {
    pub fn append(&self, name: &str, value: &str) {
        let _ = self.try_append(name, value);
    }

    pub fn set(&self, name: &str, value: &str) {
        let _ = self.try_set(name, value);
    }

    pub fn delete(&self, name: &str) {
        let _ = self.try_delete(name);
    }

    pub fn from_pairs<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        let headers = Self::new();
        pairs.into_iter().for_each(|(name, value)| headers.append(name, value));
        headers
    }

    /// Brings them all across as one string, which a line feed can separate since none holds one.
    pub fn to_fields(&self) -> Fields {
        let joined = String::from(Array::from(self).flat(1).join("\n"));
        let mut lines = joined.split('\n').map(str::to_owned);
        Fields(std::iter::from_fn(|| lines.next().zip(lines.next())).collect())
    }

    /// Removes those of the connection that these came over, and those `unwanted`. Deleting by
    /// name is cheaper than listing what is there.
    pub fn strip_for_next_hop(&self, unwanted: &[&[&str]]) {
        let named = self.get("connection").unwrap_or_default();
        let unwanted = unwanted.iter().copied().flatten().copied();
        members(&named).chain(HOP_BY_HOP).chain(unwanted).for_each(|name| self.delete(name));
    }
}

pub fn object(members: &[(&str, &JsValue)]) -> JsValue {
    let object = Object::new().into();
    for (name, value) in members {
        let _ = Reflect::set(&object, &JsValue::from_str(name), value);
    }
    object
}

/// The second argument of `new Response`. Bodies are passed on as the origin encoded them.
pub fn response_init(status: u16, headers: &Headers) -> JsValue {
    object(&[("status", &status.into()), ("headers", headers), ("encodeBody", &"manual".into())])
}

/// A fetch that is not made again by the zone's cache, a redirect or a decompressor.
pub struct Fetch<'a> {
    pub method: &'a str,
    pub url: &'a str,
    pub headers: &'a Headers,
    pub body: &'a JsValue,
}

impl Fetch<'_> {
    pub async fn send(self, signal: &JsValue) -> Result<Response, JsValue> {
        let init = object(&[
            ("method", &self.method.into()),
            ("headers", self.headers),
            ("body", self.body),
            ("signal", signal),
            ("redirect", &"manual".into()),
            ("cache", &"no-store".into()),
            ("encodeResponseBody", &"manual".into()),
        ]);
        match global_fetch(self.url, &init).await {
            // A kept connection may have been closing just as it was used.
            Err(_) if self.method == "GET" => global_fetch(self.url, &init).await,
            result => result,
        }
    }
}

pub fn now() -> Moment {
    Moment(Date::now() as u64)
}

pub async fn sleep(time: Duration) {
    if !time.is_zero() {
        // A timer is a 32-bit count of milliseconds.
        Delay::from(time.min(Duration::from_secs(86_400))).await;
    }
}

/// `None` if the time runs out first. The timer belongs to the request that awaits it, which also
/// tells the runtime that a request waiting on another's promise has not hung.
pub async fn within<T>(time: Duration, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(work), pin!(sleep(time))).await {
        Either::Left((done, _)) => Some(done),
        Either::Right(_) => None,
    }
}

/// Runs work that goes on after the response, and even if the client hangs up.
pub fn in_background(context: &Context, work: impl Future<Output = ()> + 'static) -> Promise {
    let done = future_to_promise(async {
        work.await;
        Ok(JsValue::UNDEFINED)
    });
    let _ = context.wait_until(&done);
    done
}

/// Frees the connection of a response that nobody will read.
pub fn discard(body: Option<Stream>) {
    if let Some(body) = body {
        ignore(body.cancel());
    }
}

/// Lets a promise settle unobserved, without a rejection showing up as an error.
pub fn ignore(promise: Promise) {
    drop(Promise::all_settled(&Array::of1(&promise)));
}

pub fn describe(error: &JsValue) -> String {
    error
        .dyn_ref::<js_sys::Error>()
        .map_or_else(|| "unknown error".to_owned(), |error| error.message().into())
}
