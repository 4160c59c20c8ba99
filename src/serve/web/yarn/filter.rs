//! The parameters that narrow a list of applications or jobs.

use std::ops::RangeInclusive;

use strum::VariantArray;

use super::error::{RestError, RestResult};
use super::request::RestRequest;
use crate::cluster::ApplicationFilter;
use crate::hadoop::{ApplicationState, Text, Timestamp};

impl RestRequest {
    pub(super) fn parse_application_filter(&self) -> RestResult<ApplicationFilter> {
        let one = |name| self.query.get(name).map(Text::from);
        Ok(ApplicationFilter {
            types: self.get_list("applicationTypes").map(Text::from).collect(),
            states: self.parse_states()?,
            users: Vec::from_iter(one("user")),
            queues: Vec::from_iter(one("queue")),
            tags: self.get_list("applicationTags").map(Text::from).collect(),
            name: one("name"),
            started: Some(self.parse_time_range("started")?),
            finished: Some(self.parse_time_range("finished")?),
            limit: self.parse_limit()?,
        })
    }

    pub(super) fn parse_states(&self) -> RestResult<Vec<ApplicationState>> {
        let state = |name: &str| {
            name.to_ascii_uppercase().parse().map_err(|_| {
                let all: Vec<_> =
                    ApplicationState::VARIANTS.iter().map(|it| it.to_string()).collect();
                RestError::bad_request(format!(
                    "Invalid application-state {name} specified. It should be one of [{}]",
                    all.join(", ")
                ))
            })
        };
        self.get_list("state").chain(self.get_list("states")).map(state).collect()
    }

    /// A parameter that must be one of the `constants` of a Java enum.
    pub(super) fn parse_enum_constant(
        &self,
        name: &str,
        class: &str,
        constants: &[&str],
    ) -> RestResult<Option<&str>> {
        match self.query.get(name) {
            Some(given) if !constants.contains(&given) => {
                Err(RestError::invalid_enum_constant(class, given))
            }
            given => Ok(given),
        }
    }

    pub(super) fn parse_limit(&self) -> RestResult<Option<usize>> {
        match self.parse_number("limit")? {
            Some(..=0) => Err(RestError::bad_request("limit value must be greater then 0")),
            limit => Ok(limit.and_then(|limit| limit.try_into().ok())),
        }
    }

    /// From `<event>TimeBegin` to `<event>TimeEnd`.
    pub(super) fn parse_time_range(&self, event: &str) -> RestResult<RangeInclusive<Timestamp>> {
        let bound = |end: &str, default: Timestamp| {
            let name = format!("{event}Time{end}");
            self.parse_number(&name)?.map_or(Ok(default), |time| {
                let negative = |_| RestError::bad_request(format!("{name} must be greater than 0"));
                time.try_into().map(Timestamp).map_err(negative)
            })
        };
        let period = bound("Begin", Timestamp(0))?..=bound("End", Timestamp::NEVER)?;
        let stem = event.trim_end_matches("ed");
        match period.is_empty() {
            true => Err(RestError::bad_request(format!(
                "{event}TimeEnd must be greater than {stem}TimeBegin"
            ))),
            false => Ok(period),
        }
    }

    fn parse_number(&self, name: &str) -> RestResult<Option<i64>> {
        let not_a_number = |_| RestError::bad_request(format!("{name} value must be a number!"));
        self.query.get(name).map(|text| text.parse().map_err(not_a_number)).transpose()
    }
}
