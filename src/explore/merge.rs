//! Merging the results of a search's shards.

use super::finding::FindingGroups;
use super::result::ShardInfo;
use super::statistics::Level;
use super::{Error, Exploration, Finding};

impl ShardInfo {
    /// What all shards of one search have in common. Their checkouts may be in different directories.
    fn compute_identity(&self) -> Result<(u32, String), Error> {
        let mut scenario = self.scenario.clone();
        scenario.conf_dir = None;
        Ok((self.shard.of, scenario.to_toml()?))
    }
}

impl Exploration {
    /// Joins the results of all shards of a search, in any order, into that of the whole search.
    pub fn merge(shards: impl IntoIterator<Item = Self>) -> Result<Self, Error> {
        let usage = |reason: &str| Error::Usage(reason.into());
        let split = |mut result: Self| Some((result.shard.take()?, result));
        let mut shards = (shards.into_iter().map(split).collect::<Option<Vec<_>>>())
            .ok_or_else(|| usage("only the results of searches with a shard can be merged"))?;
        shards.sort_by_key(|(part, _)| part.shard);
        check_shards(&shards)?;

        let mut shards = shards.into_iter();
        let (first, mut merged) =
            shards.next().ok_or_else(|| usage("there is nothing to merge"))?;
        let mut findings = std::mem::take(&mut merged.findings);
        for (_, shard) in shards {
            merged.complete &= shard.complete;
            merged.runs += shard.runs;
            merged.unfired.retain(|fault| shard.unfired.contains(fault));
            Level::add_all(&mut merged.levels, &shard.levels);
            merged.pruned.add(shard.pruned);
            merged.aiming_runs += shard.aiming_runs;
            merged.injected += shard.injected;
            merged.fired += shard.fired;
            merged.outcomes.add(&shard.outcomes);
            merged.coverage.add(&shard.coverage);
            findings.extend(shard.findings);
        }
        let mut groups = FindingGroups::default();
        findings.into_iter().for_each(|finding| groups.add(Finding { scenario: None, ..finding }));
        (merged.findings, merged.scenario) = (groups.into_findings(), first.scenario);
        merged.scenario_file = first.scenario_file;
        merged.apply_expectations();
        Ok(merged)
    }
}

/// `shards` are in order.
fn check_shards(shards: &[(ShardInfo, Exploration)]) -> Result<(), Error> {
    let Some((first, result)) = shards.first() else { return Ok(()) };
    let (identity, of) = (first.compute_identity()?, first.shard.of);
    for (part, other) in shards {
        if part.compute_identity()? != identity || other.search != result.search {
            let (one, other) = (first.shard, part.shard);
            return Err(Error::Usage(format!(
                "shards {one} and {other} are of different searches"
            )));
        }
    }
    if let Some(pair) = shards.windows(2).find(|pair| pair[0].0.shard == pair[1].0.shard) {
        return Err(Error::Usage(format!("shard {} is given twice", pair[0].0.shard)));
    }
    let is_present = |index: &u32| {
        shards.get(*index as usize - 1).is_some_and(|(part, _)| part.shard.index == *index)
    };
    match (1..=of).find(|index| !is_present(index)) {
        Some(index) => Err(Error::Usage(format!("shard {index}/{of} is missing"))),
        None => Ok(()),
    }
}
