mod basics;
mod outages;
mod purges;
mod races;
