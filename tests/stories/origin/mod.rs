mod cli;
mod cluster;
mod load;
mod redis;
mod replicas;
mod valkey;
mod warming;
