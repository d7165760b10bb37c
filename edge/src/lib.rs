//! Freshet's Cloudflare Worker. It caches any HTTP origin and knows nothing about products.

mod cloudflare;
pub mod policy;
