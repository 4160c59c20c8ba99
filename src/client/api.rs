//! The choice between the `mapred` and `mapreduce` APIs, which must not be mixed within a phase.

use crate::hadoop::{Configuration, Error, Key, Result};

pub(super) const REDUCES: Key = Key::new("mapreduce.job.reduces");

/// The configuration keys that hold a job's classes under one API.
struct Classes {
    input_format: Key<'static>,
    mapper: Key<'static>,
    partitioner: Key<'static>,
    reducer: Key<'static>,
    output_format: Key<'static>,
}

const OLD: Classes = Classes {
    input_format: Key::new("mapred.input.format.class"),
    mapper: Key::new("mapred.mapper.class"),
    partitioner: Key::new("mapred.partitioner.class"),
    reducer: Key::new("mapred.reducer.class"),
    output_format: Key::new("mapred.output.format.class"),
};

const NEW: Classes = Classes {
    input_format: Key::new("mapreduce.job.inputformat.class"),
    mapper: Key::new("mapreduce.job.map.class"),
    partitioner: Key::new("mapreduce.job.partitioner.class"),
    reducer: Key::new("mapreduce.job.reduce.class"),
    output_format: Key::new("mapreduce.job.outputformat.class"),
};

const NEW_MAPPER: Key = Key::new("mapred.mapper.new-api");
const NEW_REDUCER: Key = Key::new("mapred.reducer.new-api");

/// Sets each phase's new-API flag if it is unset, and rejects classes of the other API.
pub(super) fn select_api(conf: &mut Configuration) -> Result<()> {
    let has_reduces = conf.get_int(REDUCES, 1)? != 0;
    let (other, mode) = match resolve_new_api_flag(conf, NEW_MAPPER, OLD.mapper)? {
        true => (&OLD, "new map API"),
        false => (&NEW, "map compatibility"),
    };
    let after_map = if has_reduces { other.partitioner } else { other.output_format };
    reject_keys(conf, &[other.input_format, other.mapper, after_map], mode)?;
    if !has_reduces {
        return Ok(());
    }
    let (other, mode) = match resolve_new_api_flag(conf, NEW_REDUCER, OLD.reducer)? {
        true => (&OLD, "new reduce API"),
        false => (&NEW, "reduce compatibility"),
    };
    reject_keys(conf, &[other.output_format, other.reducer], mode)
}

fn resolve_new_api_flag(conf: &mut Configuration, flag: Key, old_class: Key) -> Result<bool> {
    if conf.raw(flag).is_some() {
        return conf.get_bool(flag, false);
    }
    let is_new = conf.raw(old_class).is_none();
    conf.set_bool(flag, is_new);
    Ok(is_new)
}

fn reject_keys(conf: &Configuration, keys: &[Key], mode: &str) -> Result<()> {
    match keys.iter().find(|key| conf.raw(**key).is_some()) {
        Some(key) => Err(Error::io(format!("{key} is incompatible with {mode} mode."))),
        None => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn get_selected_flags(settings: &[(&str, &str)]) -> Result<[Option<String>; 2], String> {
        let mut conf = Configuration::new();
        settings.iter().for_each(|(key, value)| conf.set(*key, *value));
        select_api(&mut conf).map_err(|error| error.message().to_owned())?;
        Ok([NEW_MAPPER, NEW_REDUCER].map(|flag| conf.raw(flag).map(String::from)))
    }

    #[test]
    fn each_phase_follows_its_own_class() {
        let flags =
            |map: &str, reduce: Option<&str>| Ok([Some(map.into()), reduce.map(Into::into)]);
        assert_eq!(get_selected_flags(&[]), flags("true", Some("true")));
        assert_eq!(
            get_selected_flags(&[("mapred.mapper.class", "M")]),
            flags("false", Some("true"))
        );
        assert_eq!(
            get_selected_flags(&[("mapred.reducer.class", "R")]),
            flags("true", Some("false"))
        );
        assert_eq!(get_selected_flags(&[("mapreduce.job.reduces", "0")]), flags("true", None));
    }

    #[test]
    fn the_output_format_belongs_to_the_last_phase() {
        let format = ("mapred.output.format.class", "F");
        assert_eq!(
            get_selected_flags(&[format]).unwrap_err(),
            "mapred.output.format.class is incompatible with new reduce API mode."
        );
        assert_eq!(
            get_selected_flags(&[format, ("mapreduce.job.reduces", "0")]).unwrap_err(),
            "mapred.output.format.class is incompatible with new map API mode."
        );
        assert_eq!(
            get_selected_flags(&[("mapred.mapper.class", "M"), ("mapreduce.job.map.class", "N")])
                .unwrap_err(),
            "mapreduce.job.map.class is incompatible with map compatibility mode."
        );
    }
}
