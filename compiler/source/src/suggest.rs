/// The candidate that `name` is most likely a misspelling of, if any is near enough.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let limit = (name.len() / 3).min(4);
    let distance = |candidate: &str| {
        if candidate.eq_ignore_ascii_case(name) { 0 } else { strsim::osa_distance(name, candidate) }
    };
    candidates
        .into_iter()
        .filter(|&candidate| candidate != name && candidate.len().abs_diff(name.len()) <= limit && name.len() < 256)
        .map(|candidate| (distance(candidate), candidate))
        .filter(|&(distance, _)| distance <= limit)
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::did_you_mean;

    #[test]
    fn suggests_only_near_names() {
        let names = ["copyin", "copyout", "reduction", "y"];
        assert_eq!(did_you_mean("reducton", names), Some("reduction"));
        assert_eq!(did_you_mean("COPYIN", names), Some("copyin"));
        assert_eq!(did_you_mean("private", names), None);
        assert_eq!(did_you_mean("x", names), None);
    }
}
