//! The console and the commands that look at a deployment.
