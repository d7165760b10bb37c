mod cli;
mod follow;
mod lists;
mod load;
mod log;
mod redis;
mod watch;
mod writes;
