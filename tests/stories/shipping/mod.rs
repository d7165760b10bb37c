//! The manual and what users install.
