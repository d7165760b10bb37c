mod cli;
mod load;
mod redis;
mod transfer;
