//! Stories about the whole system. Those under `edge` run twice: on plain workerd, and with
//! `FRESHET_TEST_PRODUCTION` set, which imitates Cloudflare's network.

mod edge;
mod faults;
mod observing;
mod operating;
mod origin;
mod shipping;
