//! An isolate's calls to its relay.

use std::time::Duration;

use freshet_shared::counts::Counts;
use js_sys::Reflect;
use wasm_bindgen::prelude::*;

use super::js::{self, Request, Response};
use super::log_client::carrying;
use crate::policy::following::question::{Answer, Question};
use crate::policy::following::region;
use crate::policy::settings::Settings;

const BINDING: &str = "RELAY";

#[wasm_bindgen]
extern "C" {
    type Namespace;
    #[wasm_bindgen(method, catch, js_name = getByName)]
    fn get_by_name(this: &Namespace, name: &str, options: &JsValue) -> Result<Stub, JsValue>;

    /// Belongs to the request that made it.
    type Stub;
    #[wasm_bindgen(method, catch)]
    async fn fetch(this: &Stub, url: &str, init: &JsValue) -> Result<Response, JsValue>;
}

pub struct RelayClient {
    namespace: Namespace,
    log_name: String,
    shard: u32,
}

impl RelayClient {
    /// `None` if relays are switched off or not bound.
    pub fn new(settings: &Settings, env: &JsValue, isolate_id: u32) -> Option<Self> {
        let binding = member(env, BINDING);
        (settings.relays && binding.is_object()).then(|| Self {
            namespace: binding.unchecked_into(),
            log_name: settings.log_name(),
            shard: isolate_id % settings.relay_shards,
        })
    }

    pub async fn ask(
        &self,
        location_hint: Option<&str>,
        question: &Question,
        counts: &Counts,
        limit: Duration,
    ) -> Result<Answer, String> {
        let Self { namespace, log_name, shard } = self;
        let name = format!("{log_name}/{}/{shard}", location_hint.unwrap_or("anywhere"));
        let options = js::object(&[("locationHint", &location_hint.into())]);
        let body = serde_json::to_string(question).map_err(|why| why.to_string())?;
        let (method, headers) = ("POST".into(), carrying(counts));
        let init =
            js::object(&[("method", &method), ("headers", &headers), ("body", &body.into())]);
        let exchange = async {
            let relay = namespace.get_by_name(&name, &options)?;
            let response = relay.fetch(&url(log_name), &init).await?;
            Ok((response.status(), String::from(response.text().await?)))
        };
        match js::within(limit, exchange).await {
            Some(Ok((200, json))) => serde_json::from_str(&json).map_err(|why| why.to_string()),
            Some(Ok((_, why))) => Err(why),
            Some(Err(error)) => Err(js::describe(&error)),
            None => Err(format!("it did not answer within {limit:?}")),
        }
    }
}

/// Tells the relay which log the isolate means.
pub fn url(log_name: &str) -> String {
    format!("https://relay.invalid/{log_name}")
}

pub fn location_hint(request: &Request) -> Option<&'static str> {
    let cf = Some(member(request, "cf")).filter(JsValue::is_object)?;
    let [continent, country, longitude] = ["continent", "country", "longitude"]
        .map(|name| member(&cf, name).as_string().unwrap_or_default());
    region::location_hint(&continent, &country, &longitude)
}

fn member(object: &JsValue, name: &str) -> JsValue {
    Reflect::get(object, &name.into()).unwrap_or_default()
}
