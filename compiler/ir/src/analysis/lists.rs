//! A list for each of many keys, all in one allocation.

#[derive(Clone, Debug, Default)]
pub struct Lists<T> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy> Lists<T> {
    /// Groups items by their keys, which are below `keys`. Each list keeps the order of `pairs`.
    pub fn new(keys: usize, pairs: &[(u32, T)]) -> Lists<T> {
        let mut starts = vec![0; keys + 1];
        for &(key, _) in pairs {
            starts[key as usize] += 1;
        }
        let mut end = 0;
        for start in &mut starts {
            end += *start;
            *start = end;
        }
        let mut items: Vec<T> = pairs.iter().map(|pair| pair.1).collect();
        for &(key, item) in pairs.iter().rev() {
            starts[key as usize] -= 1;
            items[starts[key as usize] as usize] = item;
        }
        Lists { starts, items }
    }

    /// Empty for a key out of range.
    #[inline]
    pub fn get(&self, key: u32) -> &[T] {
        match self.starts.get(key as usize + 1) {
            Some(&end) => &self.items[self.starts[key as usize] as usize..end as usize],
            None => &[],
        }
    }
}
