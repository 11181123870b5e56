//! Versions and the like, as the strings that JSON has for them.

pub fn strings<T: ToString>(values: &[T]) -> Vec<String> {
    values.iter().map(T::to_string).collect()
}

pub fn string(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}
