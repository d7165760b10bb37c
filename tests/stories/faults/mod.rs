//! Faults and guards that no story of one tier covers. `docs/promises.md` lists them all.

mod clocks;
mod guards;
mod load;
mod writes;
