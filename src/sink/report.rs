//! How a sink tells of its problems.

/// Logs a problem unless it is the one last logged, and keeps it for the status.
pub fn report(last: &mut String, about: impl std::fmt::Display, problem: Option<String>) {
    let problem = problem.unwrap_or_default();
    if !problem.is_empty() && problem != *last {
        tracing::warn!("{about}: {problem}");
    }
    *last = problem;
}
