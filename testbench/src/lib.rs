//! Helpers that the cycle tests and the EDA checks share.
