//! Freshet's parts as processes on loopback. Each value says how to start one, as often as needed.

mod origin;
mod postgres;
mod redis;
mod workerd;
mod wrangler;

pub use origin::Origin;
pub use postgres::Postgres;
pub use redis::Redis;
pub use workerd::Workerd;
pub use wrangler::wrangler_dev;

pub fn http_url(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}
