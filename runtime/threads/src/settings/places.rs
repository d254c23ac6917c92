//! `OMP_PLACES` (21.1.6). A place is a sorted list of processors, all in the process's affinity mask.

use std::collections::BTreeSet;

use rustix::thread::{CpuSet, sched_getaffinity};

use super::parse;

pub type Place = Vec<usize>;

/// The processors that the calling thread may run on.
pub fn own_processors() -> Place {
    let set = sched_getaffinity(None).unwrap_or_default();
    (0..CpuSet::MAX_CPU).filter(|&processor| set.is_set(processor)).collect()
}

pub fn parse(text: &str, allowed: &[usize]) -> Option<Vec<Place>> {
    let (name, most) = match text.strip_suffix(')').and_then(|text| text.split_once('(')) {
        Some((name, most)) => (name, parse::positive(most)? as usize),
        None => (text, usize::MAX),
    };
    let places = match name {
        "threads" | "cores" | "ll_caches" | "numa_domains" | "sockets" => {
            allowed.iter().map(|&processor| neighbours(name, processor).unwrap_or(vec![processor as i64])).collect()
        }
        _ => place_list(text)?,
    };
    let usable =
        |place: Vec<i64>| allowed.iter().copied().filter(|&it| place.contains(&(it as i64))).collect::<Place>();
    let mut places: Vec<Place> = places.into_iter().map(usable).filter(|place| !place.is_empty()).collect();
    if name.starts_with(char::is_alphabetic) {
        places = BTreeSet::from_iter(places).into_iter().take(most).collect();
    }
    Some(places).filter(|places| !places.is_empty())
}

/// The processors that share a core, cache, memory node or socket with this one, as Linux lists them.
fn neighbours(name: &str, processor: usize) -> Option<Vec<i64>> {
    let folder = format!("/sys/devices/system/cpu/cpu{processor}");
    let last_entry = |folder: &str, prefix: &str| {
        let entries = std::fs::read_dir(folder).ok()?.flatten();
        entries
            .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
            .map(|entry| entry.path())
            .max()
    };
    let file = match name {
        "cores" => format!("{folder}/topology/thread_siblings_list").into(),
        "sockets" => format!("{folder}/topology/core_siblings_list").into(),
        "ll_caches" => last_entry(&format!("{folder}/cache"), "index")?.join("shared_cpu_list"),
        "numa_domains" => last_entry(&folder, "node")?.join("cpulist"),
        _ => return None,
    };
    let ranges = parse::list(std::fs::read_to_string(file).ok()?.trim(), |range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        Some(first.parse::<i64>().ok()?..=last.parse().ok()?)
    });
    Some(ranges?.into_iter().flatten().collect())
}

/// `[!]place[:count[:stride]]`, with commas between. A place is a processor, or such a list of them in braces.
fn place_list(text: &str) -> Option<Vec<Vec<i64>>> {
    let (mut places, mut depth) = (Vec::<Vec<i64>>::new(), 0);
    let is_separator = |letter| {
        depth += i32::from(letter == '{') - i32::from(letter == '}');
        letter == ',' && depth == 0
    };
    for item in text.split(is_separator) {
        let (is_excluded, item) = item.strip_prefix('!').map_or((false, item), |item| (true, item));
        let (first, repeat) = match item.strip_prefix('{') {
            Some(item) => item.split_once('}').and_then(|(inner, repeat)| Some((processors(inner)?, repeat)))?,
            None => {
                let (number, repeat) = item.split_at(item.find(':').unwrap_or(item.len()));
                (vec![parse::number(number)?.into()], repeat)
            }
        };
        if is_excluded {
            places.retain(|place| *place != first);
        } else {
            places.extend(offsets(repeat)?.map(|offset| first.iter().map(|processor| processor + offset).collect()));
        }
    }
    Some(places)
}

fn processors(text: &str) -> Option<Vec<i64>> {
    let items = Some(text).filter(|text| !text.contains('{'))?;
    Some(BTreeSet::from_iter(place_list(items)?.concat()).into_iter().collect())
}

/// What `[:count[:stride]]` adds to each processor.
fn offsets(repeat: &str) -> Option<impl Iterator<Item = i64>> {
    let repeat = if repeat.is_empty() { "1" } else { repeat.strip_prefix(':')? };
    let (count, stride) = repeat.split_once(':').unwrap_or((repeat, "1"));
    let (count, stride) = (parse::positive(count)?.min(CpuSet::MAX_CPU as u32), stride.parse::<i32>().ok()?);
    Some((0..count).map(move |index| i64::from(index) * i64::from(stride)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(text: &str) -> Option<Vec<Place>> {
        parse(text, &[0, 1, 2, 3, 4, 5, 6, 7])
    }

    #[test]
    fn intervals_expand() {
        let pairs = vec![vec![0, 1], vec![2, 3], vec![4, 5]];
        for text in ["{0,1},{2,3},{4,5}", "{0:2}:3:2", "{0:3,!2}:4:2,!{6,7}", "{1,0},{3:2:-1},{4:2},{8:2}"] {
            assert_eq!(places(text).as_ref(), Some(&pairs), "{text}");
        }
        assert_eq!(places("7:3:-2"), Some(vec![vec![7], vec![5], vec![3]]));
        assert_eq!(places("threads(2)"), Some(vec![vec![0], vec![1]]));
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["{", "{0", "0}", "{}", "{{0}}", "{0}:0", "{0}x", "cores(0)", "planets", "{99}", "0,,1", "-1"] {
            assert_eq!(places(text), None, "{text}");
        }
    }
}
