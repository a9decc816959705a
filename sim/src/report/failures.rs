//! The events of a run, and the flows that they cut off.

use super::Report;
use crate::chart::page;
use std::collections::BTreeMap;

const NAMED: usize = 4;

impl Report<'_> {
    /// The descriptions of the events that happened, and of those that the run did not reach.
    fn split_events(&self) -> (&[String], &[String]) {
        let events = &self.scenario.events;
        events
            .descriptions
            .split_at(events.failures.events.partition_point(|own| own.0 <= self.summary.end_ns))
    }

    pub(super) fn missed_events(&self) -> Option<String> {
        let missed = self.split_events().1;
        let others = if missed.len() > 1 { format!(" and {} more", missed.len() - 1) } else { String::new() };
        Some(format!("the run ended before the event \"{}\"{others}", missed.first()?))
    }

    /// Set if any flow was.
    pub(super) fn cut_off(&self) -> Option<String> {
        let mut victims = BTreeMap::<_, Vec<_>>::new();
        for (flow, result) in self.outcome.flows.iter().enumerate() {
            result.cut_off_by.into_iter().for_each(|event| victims.entry(event).or_default().push(flow));
        }
        let causes = victims.into_iter().take(NAMED).map(|(event, flows)| {
            let named = flows.iter().take(NAMED).map(usize::to_string).collect::<Vec<_>>().join(", ");
            let flows = match flows.len() {
                1 => format!("flow {named} was"),
                ..=NAMED => format!("flows {named} were"),
                count => format!("flows {named} and {} more were", count - NAMED),
            };
            format!("{flows} cut off because {}", self.scenario.events.descriptions[event as usize])
        });
        Some(causes.collect::<Vec<_>>().join("; ")).filter(|text| !text.is_empty())
    }

    pub(super) fn event_list(&self) -> String {
        match self.split_events().0 {
            [] => String::new(),
            events => page::section("Events", &format!("{}.", events.join(". "))),
        }
    }
}
