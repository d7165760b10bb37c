pub mod dev;
pub mod edge;
pub mod mutants;
pub mod simulate;
pub mod test;
