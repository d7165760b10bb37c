pub mod bench;
pub mod chaos;
pub mod dev;
pub mod dist;
pub mod edge;
pub mod mutants;
pub mod simulate;
pub mod test;
