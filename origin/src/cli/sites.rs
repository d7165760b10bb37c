//! The addresses of a running deployment.

use anyhow::Context;
use reqwest::Url;

/// Plain strings, since clap would repeat a bad value, and a URL may hold a password.
#[derive(clap::Args)]
pub struct Sites {
    /// The worker, as https://api.example.com
    #[arg(long, env = "EDGE_URL", hide_env_values = true, value_name = "URL")]
    edge_url: Option<String>,
    /// What the worker caches: `freshet serve`, or your own API
    #[arg(long, env = "ORIGIN_URL", hide_env_values = true, value_name = "URL")]
    origin_url: Option<String>,
}

impl Sites {
    pub fn edge(&self) -> anyhow::Result<Option<Url>> {
        web_url("EDGE_URL", self.edge_url.as_deref())
    }

    pub fn origin(&self) -> anyhow::Result<Option<Url>> {
        web_url("ORIGIN_URL", self.origin_url.as_deref())
    }
}

/// A variable that is set to nothing counts as unset.
pub fn web_url(name: &str, text: Option<&str>) -> anyhow::Result<Option<Url>> {
    let parse = |text| {
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        url.with_context(|| format!("{name} must be an http or https URL"))
    };
    text.filter(|text| !text.is_empty()).map(parse).transpose()
}
