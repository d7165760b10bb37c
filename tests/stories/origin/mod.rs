mod cli;
mod load;
mod redis;
