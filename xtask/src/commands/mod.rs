pub mod dev;
pub mod edge;
pub mod test;
